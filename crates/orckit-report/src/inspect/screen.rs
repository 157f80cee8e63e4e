//! An inspection for a terminal.

use orckit_core::Type;
use orckit_io::display::{bytes, count, counted};

use super::{Column, Encoding, Inspection, Pushdown, Share, Statistics, Stripe, Trust};
use crate::screen::{Block, Report, Screen, bar, facts, or_blank, percent, shorten, table};

/// Unless all are asked for, no more columns, files or metadata items than these are listed.
const MOST_COLUMNS: usize = 30;
const MOST_FILES: usize = 5;
const MOST_METADATA: usize = 3;

/// Unless all is asked for, the characters of a name, of a value and of a fact.
pub(super) const NAME_WIDTH: usize = 28;
const VALUE_WIDTH: usize = 20;
const FACT_WIDTH: usize = 100;

impl Report for Inspection {
    fn screen(&self) -> Screen {
        let mut screen = vec![Block::Facts(self.facts())];
        match &self.pushdown {
            Some(pushdown) => screen.extend(pushdown_blocks(pushdown)),
            None => screen.extend(self.column_blocks().into_iter().chain(self.file_blocks())),
        }
        let detail = self.detail;
        screen.extend(
            detail
                .stripes
                .then(|| [self.stripe_table(), self.stripe_statistics()])
                .into_iter()
                .flatten(),
        );
        screen.extend(detail.streams.then(|| self.stream_table()));
        screen.extend(detail.row_groups.then(|| self.row_group_table()));
        screen.extend(detail.blooms.then(|| self.bloom_table()));
        screen.push(Block::Lines(self.notes.iter().cloned().collect()));
        screen
    }
}

impl Inspection {
    pub(super) fn cut(&self, text: &str, width: usize) -> String {
        if self.detail.all { text.to_owned() } else { shorten(text, width) }
    }

    fn most(&self, limit: usize) -> usize {
        if self.detail.all { usize::MAX } else { limit }
    }

    /// The facts about the whole, which head the screen and the page.
    pub(super) fn facts(&self) -> Vec<(String, String)> {
        let orc = self.orc.as_ref();
        let joined = |parts: &[Option<String>]| {
            Some(parts.iter().flatten().cloned().collect::<Vec<_>>().join(", "))
                .filter(|all| !all.is_empty())
        };
        let amount = |number: u64, noun| (number > 0).then(|| counted(number, noun));
        let layout = [
            (self.files.len() > 1).then(|| counted(self.files.len() as u64, "file")),
            amount(self.stripes.len() as u64, "stripe"),
            amount(self.row_groups, "row group"),
            orc.map(|orc| match orc.row_index_stride {
                0 => "no index".to_owned(),
                stride => format!("an index entry every {}", counted(stride, "row")),
            }),
        ];
        let format = [
            Some(
                self.format.clone() + &or_blank(orc.map(|orc| format!(" {}", orc.format_version))),
            ),
            self.dialect.clone(),
            orc.map(|orc| format!("{} calendar", orc.calendar)),
            orc.map(|orc| if orc.checksums { "checksums" } else { "no checksums" }.to_owned()),
        ];
        let blocks = orc.filter(|_| self.codec.as_deref() != Some("none"));
        let blocks = blocks
            .map(|orc| format!("blocks of {}", counted(orc.compression_block_size as u64, "byte")));
        let metadata = orc.iter().flat_map(|orc| &orc.user_metadata);
        let unlisted = metadata.clone().count().saturating_sub(self.most(MOST_METADATA));
        let metadata = (metadata.take(self.most(MOST_METADATA)))
            .map(|(name, value)| ("metadata", Some(format!("{name} = {value}"))))
            .chain([(
                "metadata",
                (unlisted > 0).then(|| format!("and {unlisted} more; --all lists them")),
            )]);
        let known = [
            ("format", joined(&format)),
            ("rows", Some(count(self.rows))),
            ("size", Some(bytes(self.bytes))),
            ("layout", joined(&layout)),
            ("partitions", Some(self.partition_keys.join(", ")).filter(|keys| !keys.is_empty())),
            ("codec", joined(&[self.codec.clone(), blocks])),
            (
                "writer",
                joined(&[
                    self.writer.clone(),
                    orc.map(|orc| format!("writer version {}", orc.writer_version)),
                ]),
            ),
            ("schema", Some(self.schema.clone())),
        ];
        let known = known.into_iter().chain(metadata);
        let known = known
            .filter_map(|(label, value)| Some((label.to_owned(), self.cut(&value?, FACT_WIDTH))));
        [("path".to_owned(), self.path.clone())].into_iter().chain(known).collect()
    }

    /// Nulls, minimum and maximum.
    pub(super) fn cells(&self, statistics: &Statistics) -> [String; 3] {
        let doubt = if statistics.bounds == Some(Trust::Untrusted) { " ?" } else { "" };
        let bound = |bound: &Option<_>| {
            or_blank(
                bound
                    .as_ref()
                    .map(|value| self.cut(&ToString::to_string(value), VALUE_WIDTH) + doubt),
            )
        };
        [or_blank(statistics.nulls.map(count)), bound(&statistics.min), bound(&statistics.max)]
    }

    fn column_blocks(&self) -> Vec<Block> {
        let all: Vec<_> = self.columns.iter().flat_map(Column::flattened).collect();
        let mut shown: Vec<_> = (0..all.len()).collect();
        shown.sort_by_key(|&index| std::cmp::Reverse(all[index].bytes));
        shown.truncate(self.most(MOST_COLUMNS));
        shown.sort_unstable();
        let largest = all.iter().filter_map(|column| column.bytes).max().unwrap_or(0);
        let rows = shown.iter().map(|&index| {
            let column = all[index];
            let [nulls, min, max] = self.cells(&column.statistics);
            [
                self.cut(&column.name, NAME_WIDTH),
                self.cut(&type_name(column), NAME_WIDTH),
                or_blank(column.bytes.map(bytes)),
                or_blank(column.bytes.map(|size| percent(size, self.bytes))),
                or_blank(column.bytes.map(|size| bar(size as f64, largest as f64))),
                encoding(column),
                nulls,
                min,
                max,
            ]
        });
        let header = ["column", "type", ">bytes", ">share", "", "encoding", ">nulls", "min", "max"];
        let mut lines = Vec::new();
        if shown.len() < all.len() {
            let which = if largest > 0 { "largest" } else { "first" };
            lines.push(format!(
                "These are the {which} {} of {} columns; --all lists every one.",
                shown.len(),
                all.len()
            ));
        }
        if shown.iter().any(|&index| all[index].statistics.bounds == Some(Trust::Untrusted)) {
            lines.push(
                "? marks bounds that this writer may have got wrong. Filters do not use them."
                    .to_owned(),
            );
        }
        vec![table(header, rows), Block::Lines(lines)]
    }

    fn file_blocks(&self) -> Vec<Block> {
        if self.files.len() == 1 {
            return Vec::new();
        }
        if self.files.len() > self.most(MOST_FILES) {
            let mut sizes: Vec<_> = self.files.iter().map(|file| file.bytes).collect();
            sizes.sort_unstable();
            let [least, median, most] =
                [0, sizes.len() / 2, sizes.len() - 1].map(|index| bytes(sizes[index]));
            return vec![Block::Lines(vec![format!(
                "The files have {least} to {most}, with a median of {median}; --all lists them."
            )])];
        }
        let rows = self.files.iter().map(|file| {
            let (codec, writer) = (or_blank(file.codec.as_ref()), or_blank(file.writer.as_ref()));
            [file.path.clone(), or_blank(file.rows.map(count)), bytes(file.bytes), codec, writer]
        });
        vec![table(["file", ">rows", ">bytes", "codec", "writer"], rows)]
    }

    /// A stripe's number, after its file's name if there are several.
    pub(super) fn stripe_name(&self, stripe: &Stripe) -> String {
        match &self.files[..] {
            [_] => stripe.stripe.to_string(),
            files => format!("{} {}", files[stripe.file].path, stripe.stripe),
        }
    }
}

/// A column's type, without the inner types if they have rows of their own.
pub(super) fn type_name(column: &Column) -> String {
    let whole = column.ty.to_string();
    match column.ty {
        Type::Instant => "timestamp (instant)".to_owned(),
        _ if column.bytes.is_some() && whole.len() > NAME_WIDTH => {
            format!("{}<…>", whole.split('<').next().unwrap_or_default())
        }
        _ => whole,
    }
}

/// ORC's and Parquet's many encodings, reduced to what a user can act on.
fn encoding(column: &Column) -> String {
    use parquet::basic::Encoding::{PLAIN_DICTIONARY, RLE_DICTIONARY};
    let is_dictionary = |encoding: &&Encoding| match encoding {
        Encoding::Orc(encoding) => encoding.is_dictionary(),
        Encoding::Parquet(encoding) => matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY),
    };
    let (dictionaries, others): (Vec<_>, Vec<_>) = column.encodings.iter().partition(is_dictionary);
    let name = match (&dictionaries[..], &others[..]) {
        ([], []) => "",
        ([], _) => "direct",
        // Parquet also lists the encodings of its dictionaries and levels.
        (_, [Encoding::Orc(_), ..]) => "mixed",
        _ => "dictionary",
    };
    name.to_owned() + if column.bloom { ", bloom" } else { "" }
}

/// One sentence for each piece of advice.
pub(super) fn advice_lines(pushdown: &Pushdown) -> Vec<String> {
    let lines =
        pushdown.advice.iter().map(|advice| match advice.option.zip(advice.value.as_ref()) {
            Some((option, value)) => {
                format!("Try converting with {option} {value}: {}.", advice.reason)
            }
            None => format!("Note that {}.", advice.reason),
        });
    lines.collect()
}

/// How much the filter reads, in a few words.
pub(super) fn verdict(pushdown: &Pushdown) -> String {
    let (read, total) = (pushdown.row_groups_read, pushdown.row_groups_total);
    format!("{} of {} ({})", count(read), counted(total, "row group"), percent(read, total))
}

fn pushdown_blocks(pushdown: &Pushdown) -> Vec<Block> {
    let row = |label: String, share: &Share| {
        let length = bar(share.row_groups as f64, pushdown.row_groups_total as f64);
        [
            label,
            count(share.files),
            count(share.stripes),
            count(share.row_groups),
            bytes(share.bytes),
            length,
        ]
    };
    let skipped =
        pushdown.skipped.iter().map(|(skip, share)| row(format!("skipped by {skip}"), share));
    vec![
        facts([("where", Some(pushdown.filter.clone())), ("reads", Some(verdict(pushdown)))]),
        table(
            ["", ">files", ">stripes", ">row groups", ">bytes", ""],
            skipped.chain([row("read".to_owned(), &pushdown.read)]),
        ),
        Block::Lines(advice_lines(pushdown)),
    ]
}
