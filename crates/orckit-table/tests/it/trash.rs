use std::fs;

use orckit_table::{Disposal, Kind};

use crate::support::*;

const DAY: i64 = 24 * 60 * 60;

#[test]
fn trash_is_kept_for_a_day() {
    let (_folder, warehouse) = warehouse();
    let (table, trash) = (table(&warehouse), warehouse.root().join(".Trash"));
    overwrite(warehouse.begin(), &table, Disposal::Trash);
    warehouse.settle_at(0).unwrap();
    warehouse.settle_at(DAY - 1).unwrap();
    assert_eq!(on_disk(&trash), ["old"]);
    warehouse.settle_at(DAY).unwrap();
    assert!(!trash.exists());
}

#[test]
fn purging_skips_the_trash() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    warehouse.begin().finish(|switch| switch.drop_table(&table, Disposal::Purge)).unwrap();
    settle(&warehouse);
    assert!(!table.location.exists() && !warehouse.root().join(".Trash").exists());
}

#[test]
fn dropping_an_external_table_keeps_its_files() {
    let (_folder, warehouse) = warehouse();
    let table = definition(&warehouse, "t", Kind::External);
    writing(&warehouse, &table.location, "kept").finish(|s| s.create_table(&table)).unwrap();
    warehouse.begin().finish(|switch| switch.drop_table(&table, Disposal::Purge)).unwrap();
    settle(&warehouse);
    assert_eq!(on_disk(&table.location), ["kept"]);
}

#[test]
fn a_table_made_again_under_a_reader_starts_empty() {
    let (_folder, warehouse) = warehouse();
    let table = table(&warehouse);
    let lease = warehouse.lease(&table.name).unwrap();
    warehouse.begin().finish(|switch| switch.drop_table(&table, Disposal::Trash)).unwrap();
    warehouse.begin().finish(|switch| switch.create_table(&table)).unwrap();
    assert!(visible(&warehouse).is_empty());
    drop(lease);
    settle(&warehouse);
    assert_eq!(fs::read_dir(&table.location).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn dropping_a_table_does_not_follow_links() {
    let (folder, warehouse) = warehouse();
    let (table, outside) = (table(&warehouse), folder.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "kept").unwrap();
    std::os::unix::fs::symlink(&outside, table.location.join("link")).unwrap();
    warehouse.begin().finish(|switch| switch.drop_table(&table, Disposal::Purge)).unwrap();
    settle(&warehouse);
    assert!(!table.location.exists());
    assert_eq!(on_disk(&outside), ["kept"]);
}

#[test]
fn the_bin_of_a_process_that_died_while_filling_it_is_emptied() {
    let (_folder, warehouse) = warehouse();
    let (table, trash) = (table(&warehouse), warehouse.root().join(".Trash"));
    let file = warehouse.catalog().files(&table.location).unwrap().remove(0).path;
    overwrite(warehouse.begin(), &table, Disposal::Trash);
    let (bin, strangers) = (trash.join("20240106T090000456-5e6f7a8b"), trash.join("Current"));
    [&bin, &strangers].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    fs::rename(file, bin.join("old")).unwrap();
    warehouse.settle_at(0).unwrap();
    assert_eq!(on_disk(&trash), ["old"]);
    warehouse.settle_at(DAY).unwrap();
    assert!(!bin.exists() && strangers.exists());
}
