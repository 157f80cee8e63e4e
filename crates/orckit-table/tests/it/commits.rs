use std::fs;

use orckit_table::{Disposal, Error, Warehouse};

use crate::support::*;

#[test]
fn new_files_count_only_once_the_commit_finishes() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let commit = writing(&warehouse, &table.location, "new");
    assert_eq!(visible(&warehouse), ["old"]);
    assert_eq!(orckit_io::list_data_files(&table.location).unwrap().len(), 1);
    overwrite(commit, &table, Disposal::Trash);
    assert_eq!(visible(&warehouse), ["new"]);
}

#[test]
fn a_dropped_commit_leaves_nothing() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    drop(writing(&warehouse, &table.location.join("k=1"), "new"));
    assert_eq!(fs::read_dir(&table.location).unwrap().count(), 1);
}

#[test]
fn a_switch_that_fails_changes_nothing() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let failed = writing(&warehouse, &table.location, "new").finish(|switch| {
        switch.clear(&table.name, &table.location, Disposal::Purge)?;
        Err::<(), _>(Error::Invalid("no".into()))
    });
    assert!(failed.is_err());
    settle(&warehouse);
    assert_eq!(on_disk(&table.location), ["old"]);
}

#[test]
fn a_crash_before_the_switch_is_undone() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let commit = writing(&warehouse, &table.location, "new");
    let mut crashes = vec![after_a_crash(&warehouse)];
    let finished = commit.finish(|switch| {
        switch.clear(&table.name, &table.location, Disposal::Trash)?;
        crashes.push(after_a_crash(&warehouse));
        Ok::<_, Error>(())
    });
    finished.unwrap();
    for (_folder, crashed) in crashes {
        assert_eq!(on_disk(&crashed.root().join("t")), ["new", "old"]);
        assert_eq!(visible(&crashed), ["old"]);
        settle(&crashed);
        assert_eq!(on_disk(&crashed.root().join("t")), ["old"]);
    }
}

#[test]
fn a_crash_after_the_switch_is_finished() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    overwrite(writing(&warehouse, &table.location, "new"), &table, Disposal::Trash);
    let (_folder, crashed) = after_a_crash(&warehouse);
    assert_eq!(visible(&crashed), ["new"]);
    settle(&crashed);
    assert_eq!(on_disk(&crashed.root().join("t")), ["new"]);
    assert_eq!(on_disk(&crashed.root().join(".Trash")), ["old"]);
}

#[test]
fn the_lock_of_a_commit_that_died_with_no_intent_is_removed() {
    let (_folder, warehouse) = warehouse();
    let lock = warehouse.root().join("_orckit/locks/20240106T090000456-5e6f7a8b.commit");
    fs::write(&lock, "").unwrap();
    settle(&warehouse);
    assert!(!lock.exists());
}

#[test]
fn a_live_commit_is_left_alone() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let other = Warehouse::open(warehouse.root()).unwrap();
    let commit = writing(&warehouse, &table.location, "new");
    settle(&other);
    commit.finish(|_| Ok::<_, Error>(())).unwrap();
    assert_eq!(visible(&other), ["new", "old"]);
}

#[test]
fn replaced_files_wait_for_their_readers() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let lease = Warehouse::open(warehouse.root()).unwrap().lease(&table.name).unwrap();
    overwrite(writing(&warehouse, &table.location, "new"), &table, Disposal::Trash);
    settle(&warehouse);
    assert_eq!(on_disk(&table.location), ["new", "old"]);
    assert_eq!(visible(&warehouse), ["new"]);
    drop(lease);
    settle(&warehouse);
    assert_eq!(on_disk(&table.location), ["new"]);
}

#[test]
fn one_writer_has_a_table_at_a_time() {
    let (_folder, warehouse) = warehouse();
    let other = Warehouse::open(warehouse.root()).unwrap();
    let lock = warehouse.try_lock(&name("t")).unwrap().unwrap();
    assert!(other.try_lock(&name("t")).unwrap().is_none());
    assert!(other.try_lock(&name("u")).unwrap().is_some());
    drop(lock);
    assert!(other.try_lock(&name("t")).unwrap().is_some());
}

#[test]
fn a_later_file_of_a_retired_name_is_kept() {
    let (folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let source = folder.path().join("incoming.csv");
    fs::write(&source, "first").unwrap();
    let mut commit = warehouse.begin();
    commit.link_file(&source, &table.location).unwrap();
    commit
        .finish(|switch| {
            switch.remove_files(&table.name, std::slice::from_ref(&source), Disposal::Purge)
        })
        .unwrap();
    fs::remove_file(&source).unwrap();
    fs::write(&source, "the second").unwrap();
    settle(&warehouse);
    assert_eq!(on_disk(&source), ["the second"]);
    assert_eq!(visible(&warehouse), ["first", "old"]);
}
