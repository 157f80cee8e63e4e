//! Size and speed under each codec, beside text and Parquet.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use orckit_core::Layout;
use orckit_io::display::{bytes, count, counted};
use orckit_io::{
    At, BatchWriter, Dataset, Error, Format, OutputFormat, ParquetOptions, ReadOptions, Result,
    Scan, ScratchFolder, Selection, batch_bytes,
};
use orckit_orc::{Codec, WriterOptions};
use serde::Serialize;

use super::{Timing, decode};
use crate::screen::{Block, Report, Screen, bar, facts, or_blank, table};

const ORC_SETTINGS: [(Codec, Option<i32>); 9] = [
    (Codec::None, None),
    (Codec::Snappy, None),
    (Codec::Lz4, None),
    (Codec::Zlib, None),
    (Codec::Zlib, Some(6)),
    (Codec::Zlib, Some(9)),
    (Codec::Zstd, None),
    (Codec::Zstd, Some(6)),
    (Codec::Zstd, Some(12)),
];
const PARQUET_CODECS: [Codec; 2] = [Codec::Snappy, Codec::Zstd];

/// A file within this share of the smallest counts as just as small.
const SIZE_TOLERANCE: f64 = 1.01;

/// One table in every format and codec.
#[derive(Clone, Debug, Serialize)]
pub struct CodecBench {
    /// The file or folder.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// The rows measured.
    pub rows: u64,
    /// Whether these are only the input's first rows.
    pub sampled: bool,
    /// The threads that encoded and decoded.
    pub threads: usize,
    /// The timed runs of each write and scan.
    pub runs: usize,
    /// Text first, then ORC, then Parquet.
    pub results: Vec<CodecResult>,
    /// The ORC settings to use.
    pub recommended: Recommendation,
    /// Which formats could not hold the table, and why.
    pub notes: Vec<String>,
}

/// One format with one codec.
#[derive(Clone, Debug, Serialize)]
pub struct CodecResult {
    /// `text`, `ORC` or `Parquet`.
    pub format: String,
    /// The codec's name.
    pub codec: String,
    /// Its level, if not the default.
    pub level: Option<i32>,
    /// The file's size.
    pub bytes: u64,
    /// The text's size over this one.
    pub ratio: f64,
    /// From Arrow arrays to bytes in memory.
    pub write: Timing,
    /// From a file in the page cache to Arrow arrays.
    pub scan: Timing,
}

/// Options for `orckit convert`.
#[derive(Clone, Debug, Serialize)]
pub struct Recommendation {
    /// The compression that takes the least time to write and scan once.
    pub speed: String,
    /// The quickest of the smallest.
    pub size: String,
}

/// The rows that every format is given.
struct Sample {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    is_part: bool,
}

/// Writes and scans the first `sample_bytes` of the decoded input in each format.
pub fn codecs(
    path: &Path,
    input: &ReadOptions,
    sample_bytes: usize,
    runs: NonZeroUsize,
) -> Result<CodecBench> {
    // Views would share their buffers, and hide how large the sample is.
    let input =
        ReadOptions { layout: Layout { string_views: false, ..input.layout }, ..input.clone() };
    let mut dataset = Dataset::open(&[PathBuf::from(path)], &input)?;
    let sample = dataset.retrying(|dataset| Sample::take(dataset, sample_bytes))?;
    let rows = sample.batches.iter().map(|batch| batch.num_rows() as u64).sum();
    if rows == 0 {
        return Err(Error::Invalid("there are no rows to measure".into())).at(path);
    }

    let mut results: Vec<CodecResult> = Vec::new();
    let mut notes = Vec::new();
    for (format, codec, level) in sample.contenders() {
        let name = format.format();
        match sample.measure(format, runs) {
            Ok((bytes, write, scan)) => {
                let text_bytes = results.first().map_or(bytes, |text| text.bytes);
                let ratio = text_bytes as f64 / bytes as f64;
                let (format, codec) = (name.to_string(), codec.to_string());
                results.push(CodecResult { format, codec, level, bytes, ratio, write, scan });
            }
            Err(error) if name == Format::Parquet => notes.push(format!("No Parquet: {error}")),
            Err(error) => return Err(error),
        }
    }
    notes.dedup();
    Ok(CodecBench {
        path: path.display().to_string(),
        bytes: dataset.size(),
        rows,
        sampled: sample.is_part,
        threads: rayon::current_num_threads(),
        runs: runs.get(),
        recommended: recommend(&results),
        results,
        notes,
    })
}

impl Sample {
    fn take(dataset: &Dataset, most_bytes: usize) -> Result<Sample> {
        let mut sample = Sample { schema: dataset.schema(), batches: Vec::new(), is_part: false };
        let mut bytes = 0;
        for batch in dataset.scan(&Scan::default())? {
            let batch = batch?;
            if bytes > most_bytes && batch.num_rows() > 0 {
                sample.is_part = true;
                break;
            }
            bytes += batch_bytes(&batch);
            sample.batches.push(batch);
        }
        Ok(sample)
    }

    fn contenders(&self) -> Vec<(OutputFormat, Codec, Option<i32>)> {
        let nested = self.schema.fields().iter().any(|field| field.data_type().is_nested());
        let text =
            if nested { OutputFormat::JsonLines } else { OutputFormat::Text(Default::default()) };
        let orc = ORC_SETTINGS.map(|(codec, level)| {
            (OutputFormat::Orc(WriterOptions { codec, level, ..Default::default() }), codec, level)
        });
        let parquet = PARQUET_CODECS.map(|codec| {
            (OutputFormat::Parquet(ParquetOptions { codec, ..Default::default() }), codec, None)
        });
        [(text, Codec::None, None)].into_iter().chain(orc).chain(parquet).collect()
    }

    /// The size, and the times to write and to scan.
    fn measure(
        &self,
        mut format: OutputFormat,
        runs: NonZeroUsize,
    ) -> Result<(u64, Timing, Timing)> {
        let (write, written) = loop {
            match (Timing::of(runs, || self.write(&format)), format.plain_timestamps()) {
                (Err(Error::NeedsMicroseconds { column }), Some(timestamps)) => {
                    timestamps.microseconds.insert(column);
                }
                (outcome, _) => break outcome?,
            }
        };
        let folder = ScratchFolder::create()?;
        let file = folder.path().join("sample");
        fs::write(&file, &written).at(&file)?;

        let mut options = ReadOptions { format: Some(format.format()), ..ReadOptions::default() };
        if let OutputFormat::Text(text) = &format {
            options.text.schema = Some(self.schema.clone());
            (options.text.delimiter, options.text.header) =
                (Some(text.delimiter.clone()), Some(true));
        }
        let everything = Selection::default();
        let (scan, _) = Timing::of(runs, || decode(&file, &options, &everything, true))?;
        Ok((written.len() as u64, write, scan))
    }

    fn write(&self, format: &OutputFormat) -> Result<Vec<u8>> {
        let mut writer = BatchWriter::try_new(Vec::new(), self.schema.clone(), format)?;
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.finish()
    }
}

fn recommend(results: &[CodecResult]) -> Recommendation {
    let (orc, none) = (Format::Orc.to_string(), Codec::None.to_string());
    // Without compression nothing is faster from memory, but disks and networks are slower.
    let compressed =
        || results.iter().filter(|result| result.format == orc && result.codec != none);
    let smallest = compressed().map(|result| result.bytes).min().unwrap_or(0) as f64;
    let quickest = |most_bytes: f64| {
        let time = |result: &CodecResult| result.write.seconds + result.scan.seconds;
        let small_enough = compressed().filter(|result| result.bytes as f64 <= most_bytes);
        or_blank(small_enough.min_by(|a, b| time(a).total_cmp(&time(b))).map(|best| {
            let level = or_blank(best.level.map(|level| format!(" --level {level}")));
            format!("--codec {}{level}", best.codec)
        }))
    };
    Recommendation { speed: quickest(f64::INFINITY), size: quickest(smallest * SIZE_TOLERANCE) }
}

impl Report for CodecBench {
    fn screen(&self) -> Screen {
        let text_megabytes = self.results[0].bytes as f64 / 1e6;
        let largest = self.results.iter().map(|result| result.bytes).max().unwrap_or(0);
        let speed = |pick: fn(&CodecResult) -> Timing, result: &CodecResult| {
            let best =
                self.results.iter().map(|other| pick(other).seconds).fold(f64::MAX, f64::min);
            let timing = pick(result);
            let rate = count((text_megabytes / timing.seconds) as u64);
            (format!("{rate} {:>4}", timing.spread()), bar(best, timing.seconds))
        };
        let rows = self.results.iter().map(|result| {
            let (write, write_bar) = speed(|result| result.write, result);
            let (scan, scan_bar) = speed(|result| result.scan, result);
            let level = or_blank(result.level.map(|level| format!(" {level}")));
            [
                result.format.clone(),
                format!("{}{level}", result.codec),
                bytes(result.bytes),
                format!("{:.1}x", result.ratio),
                bar(result.bytes as f64, largest as f64),
                write,
                write_bar,
                scan,
                scan_bar,
            ]
        });
        let rows_measured = match self.sampled {
            true => format!("a sample: the first {} (--sample changes it)", count(self.rows)),
            false => format!("all {}", count(self.rows)),
        };
        let threads = counted(self.threads as u64, "thread");
        let runs = counted(self.runs as u64, "run");
        vec![
            facts([
                ("input", Some(format!("{} ({})", self.path, bytes(self.bytes)))),
                ("rows", Some(rows_measured)),
                (
                    "timing",
                    Some(format!("median of {runs} after a warm-up, on {threads}, in memory")),
                ),
                ("speeds", Some("megabytes of the text a second".to_owned())),
            ]),
            table(
                ["format", "codec", ">size", ">ratio", "", ">write MB/s", "", ">scan MB/s", ""],
                rows,
            ),
            facts([
                ("for speed", Some(self.recommended.speed.clone())),
                ("for size", Some(self.recommended.size.clone())),
            ]),
            Block::Lines(self.notes.clone()),
        ]
    }
}
