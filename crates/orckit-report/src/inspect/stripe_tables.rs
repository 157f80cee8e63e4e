//! The screen's long lists: stripes, streams, row groups and bloom filters.

use orckit_io::display::{bytes, count};

use super::screen::NAME_WIDTH;
use super::{Inspection, Stripe, StripeColumn};
use crate::screen::{Block, or_blank, percent, table};

impl Inspection {
    pub(super) fn stripe_table(&self) -> Block {
        let rows = self.stripes.iter().map(|stripe| {
            let read = stripe
                .skipped_by
                .as_ref()
                .map(|skips| skips.iter().filter(|skip| skip.is_none()).count());
            [
                self.stripe_name(stripe),
                count(stripe.rows),
                count(stripe.row_groups),
                or_blank(read),
                count(stripe.offset),
                count(stripe.index_bytes),
                count(stripe.data_bytes),
                count(stripe.bytes - stripe.index_bytes - stripe.data_bytes),
                or_blank(stripe.time_zone.as_ref()),
            ]
        });
        table(
            [
                ">stripe",
                ">rows",
                ">row groups",
                ">read",
                ">offset",
                ">index",
                ">data",
                ">footer",
                "time zone",
            ],
            rows,
        )
    }

    /// Every detailed column of every stripe, with the stripe's and the column's name.
    fn stripe_columns(&self) -> impl Iterator<Item = (String, String, &Stripe, &StripeColumn)> {
        self.stripes.iter().flat_map(move |stripe| {
            let names = move |column: &StripeColumn| {
                (self.stripe_name(stripe), self.cut(&column.name, NAME_WIDTH))
            };
            stripe.columns.iter().map(move |column| {
                let (stripe_name, name) = names(column);
                (stripe_name, name, stripe, column)
            })
        })
    }

    pub(super) fn stripe_statistics(&self) -> Block {
        let rows = self.stripe_columns().map(|(stripe, name, _, column)| {
            let [nulls, min, max] = self.cells(&column.statistics);
            let dictionary = or_blank(column.dictionary_size.map(|size| count(size.into())));
            let (encoding, sum) =
                (or_blank(column.encoding.as_ref()), or_blank(column.statistics.sum.as_ref()));
            [stripe, name, bytes(column.bytes), encoding, dictionary, nulls, min, max, sum]
        });
        table(
            [
                ">stripe",
                "column",
                ">bytes",
                "encoding",
                ">dictionary",
                ">nulls",
                "min",
                "max",
                ">sum",
            ],
            rows,
        )
    }

    pub(super) fn stream_table(&self) -> Block {
        let rows = self.stripe_columns().flat_map(|(stripe, name, _, column)| {
            column.streams.iter().map(move |stream| {
                [
                    stripe.clone(),
                    name.clone(),
                    stream.kind.clone(),
                    count(stream.offset),
                    count(stream.bytes),
                ]
            })
        });
        table([">stripe", "column", "stream", ">offset", ">bytes"], rows)
    }

    pub(super) fn row_group_table(&self) -> Block {
        let rows = self.stripe_columns().flat_map(|(stripe_name, name, stripe, column)| {
            column.row_groups.iter().enumerate().map(move |(number, group)| {
                let [nulls, min, max] = self.cells(&group.statistics);
                let positions =
                    group.positions.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
                let skip =
                    or_blank(stripe.skipped_by.as_ref().and_then(|skips| *skips.get(number)?));
                [
                    stripe_name.clone(),
                    name.clone(),
                    number.to_string(),
                    count(group.rows),
                    nulls,
                    min,
                    max,
                    positions,
                    skip,
                ]
            })
        });
        table(
            [
                ">stripe",
                "column",
                ">row group",
                ">rows",
                ">nulls",
                "min",
                "max",
                "positions",
                "skipped by",
            ],
            rows,
        )
    }

    pub(super) fn bloom_table(&self) -> Block {
        let rows: Vec<_> = (self.stripe_columns())
            .flat_map(|(stripe, name, _, column)| {
                column.blooms.iter().enumerate().map(move |(number, bloom)| {
                    [
                        stripe.clone(),
                        name.clone(),
                        number.to_string(),
                        count(bloom.bits as u64),
                        bloom.hash_functions.to_string(),
                        percent(bloom.bits_set as u64, bloom.bits as u64),
                        format!("{:.3}%", bloom.false_positive_rate * 100.0),
                        if bloom.trusted { "" } else { "ignored: this writer gets them wrong" }
                            .to_owned(),
                    ]
                })
            })
            .collect();
        if rows.is_empty() {
            return Block::Lines(vec!["There are no bloom filters.".to_owned()]);
        }
        table(
            [">stripe", "column", ">row group", ">bits", ">hashes", ">set", ">false positives", ""],
            rows,
        )
    }
}
