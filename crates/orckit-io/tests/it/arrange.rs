//! Partitioning and sorting, against the standard library's sort.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use arrow_ipc::reader::FileReader;
use orckit_io::{Arrangement, OutputFormat, PartitionedWriter};

#[test]
fn partitions_hold_their_rows_in_stable_order() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Long shared starts make the sort look past each key's first bytes.
        let start = "x".repeat([0, 9, 30, 200][random.usize(..4)]);
        let (partitions, keys) = (random.i64(1..6), random.u32(1..100));
        let rows: Vec<_> = (0..random.i64(1..1500))
            .map(|id| {
                let key = (random.u8(..10) > 0).then(|| format!("{start}{}", random.u32(..keys)));
                (random.i64(0..partitions), key, id)
            })
            .collect();
        let batches: Vec<_> = (rows.chunks(random.usize(20..400)))
            .map(|rows| {
                let columns: [(_, ArrayRef, _); 3] = [
                    (
                        "p",
                        Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0))),
                        true,
                    ),
                    (
                        "key",
                        Arc::new(StringViewArray::from_iter(rows.iter().map(|row| row.1.clone()))),
                        true,
                    ),
                    (
                        "id",
                        Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.2))),
                        true,
                    ),
                ];
                RecordBatch::try_from_iter_with_nullable(columns).unwrap()
            })
            .collect();

        let arrangement = Arrangement {
            partition_by: vec!["p".into()],
            sort_by: vec!["key".parse().unwrap()],
            memory: [1, 20_000, 1 << 30][random.usize(..3)],
            ..Arrangement::default()
        };
        let format = OutputFormat::Arrow(Default::default());
        let mut writer =
            PartitionedWriter::try_new(batches[0].schema(), &format, &arrangement).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        let folder = tempfile::tempdir().unwrap();
        let written = writer
            .finish(|partition| File::create_new(folder.path().join(&partition.folder)))
            .unwrap();

        let mut sorted = rows.clone();
        sorted.sort();
        let mut expected = BTreeMap::<_, Vec<_>>::new();
        sorted.iter().for_each(|row| expected.entry(row.0.to_string()).or_default().push(row.2));
        let found = written.iter().map(|file| {
            let path = folder.path().join(&file.partition.folder);
            let mut ids = Vec::new();
            for batch in FileReader::try_new(File::open(&path).unwrap(), None).unwrap() {
                ids.extend(batch.unwrap()["id"].as_primitive::<Int64Type>().values());
            }
            assert_eq!(
                (file.rows, file.bytes),
                (ids.len() as u64, fs::metadata(path).unwrap().len())
            );
            (file.partition.values[0].clone().unwrap(), ids)
        });
        assert_eq!(found.collect::<BTreeMap<_, _>>(), expected, "seed {seed}");
    }
}

#[test]
fn partitions_of_a_few_megabytes_do_not_wait_for_each_other() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..1 << 20).map(|_| random.digit(16)).collect();
    let mut text = |_| {
        let start = random.usize(..noise.len() - 500);
        &noise[start..start + 500]
    };
    let texts: ArrayRef = Arc::new(StringViewArray::from_iter_values((0..30_000).map(&mut text)));
    let keys: ArrayRef =
        Arc::new(Int64Array::from_iter_values((0..30_000).map(|row| row % 11 % 8)));
    let batch = RecordBatch::try_from_iter([("p", keys), ("a", texts.clone()), ("b", texts)]);
    let write = move || {
        let arrangement = Arrangement { partition_by: vec!["p".into()], ..Arrangement::default() };
        let (batch, format) = (batch.unwrap(), OutputFormat::Orc(Default::default()));
        let mut writer = PartitionedWriter::try_new(batch.schema(), &format, &arrangement).unwrap();
        writer.write(&batch).unwrap();
        writer.finish(|_| Ok(std::io::sink())).unwrap()
    };
    let (sender, receiver) = std::sync::mpsc::channel();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.spawn(move || sender.send(write()).unwrap());
    let written = receiver.recv_timeout(std::time::Duration::from_secs(600)).expect("no deadlock");
    assert_eq!((written.len(), written.iter().map(|file| file.rows).sum()), (8, 30_000));
}
