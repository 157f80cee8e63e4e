//! Opens a stripe, and cuts the rows that a scan needs of it into parts for the threads.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use orckit_core::filter::Matches;

use super::Scan;
use super::part::Part;
use super::prune::{GroupStatistics, Verdict, stripe_verdict};
use crate::Result;
use crate::decode::OpenStripe;

/// A part decodes about this many values, so that its batches are still in the cache when the
/// caller gets them, and has at most about this many stored bytes.
const PART_VALUES: u64 = 400_000;
const PART_BYTES: u64 = 1 << 20;

pub fn plan_stripe(scan: &Arc<Scan>, index: usize) -> Result<Vec<Part>> {
    let (file, info) = (&scan.file, scan.file.stripes()[index]);
    let all_groups = file.row_groups(index);
    let pruning = scan.filter.as_ref().filter(|_| scan.pushdown);
    // Each row group belongs to the byte range that holds its share of the stripe.
    let length = u128::from(info.range().end - info.offset).max(1);
    let group_at = |offset: u64| {
        let share = u128::from(offset.saturating_sub(info.offset)).min(length);
        (share * u128::from(all_groups)).div_ceil(length) as u64
    };
    let mut own = group_at(scan.byte_range.start)..group_at(scan.byte_range.end);
    let has_start = own.contains(&0);
    scan.counters.stripes.fetch_add(has_start.into(), Relaxed);
    scan.counters.row_groups.fetch_add(own.end.saturating_sub(own.start), Relaxed);
    if own.is_empty()
        || pruning.map_or(Ok(Verdict::Read), |f| stripe_verdict(file, index, f))? != Verdict::Read
    {
        return Ok(Vec::new());
    }

    let mut stripe = OpenStripe::new(file, index, scan.counters.bytes.clone())?;
    let columns = stripe.columns_of(&scan.fields);
    let bytes: u64 = stripe.data_streams(&columns).map(|s| s.range.end - s.range.start).sum();
    let parts = (info.rows * columns.len() as u64 / PART_VALUES).max(bytes / PART_BYTES).max(1);
    let groups_per_part =
        if scan.parallel && !scan.wide { all_groups.div_ceil(parts) } else { all_groups };

    if pruning.is_some() && file.source().is_remote() {
        stripe.fetch_indexes(&columns)?;
    }
    let statistics = pruning.map(|filter| GroupStatistics::load(&stripe, filter)).transpose()?;
    let statistics = statistics.filter(GroupStatistics::is_whole);
    let mut pieces: Vec<Piece> = Vec::new();
    if let (Some(filter), Some(statistics)) = (pruning, &statistics) {
        let verdicts = statistics.verdicts(filter)?;
        for group in own.clone().filter(|&group| verdicts[group as usize] == Verdict::Read) {
            let open =
                scan.conditions.iter().map(|part| statistics.matches(part, group) != Matches::All);
            let piece = Piece { groups: group..group + 1, conditions: open.collect() };
            match pieces.last_mut() {
                Some(last) if last.groups.end == group && last.conditions == piece.conditions => {
                    last.groups.end += 1
                }
                _ => pieces.push(piece),
            }
        }
    } else {
        pieces.push(Piece { groups: own.clone(), conditions: vec![true; scan.conditions.len()] });
    }
    if pieces.is_empty() {
        return Ok(Vec::new());
    }
    own = pieces[0].groups.start..pieces[pieces.len() - 1].groups.end;

    let wants_index = own != (0..all_groups) || groups_per_part < all_groups || scan.selects();
    let can_seek = all_groups > 1 && wants_index && stripe.load_positions(&columns)?;
    let groups: Vec<_> = pieces.iter().map(|piece| piece.groups.clone()).collect();
    stripe.prefetch(&columns, &groups)?;
    scan.counters.stripes_read.fetch_add(has_start.into(), Relaxed);
    scan.counters.row_groups_read.fetch_add(groups.iter().map(|g| g.end - g.start).sum(), Relaxed);

    let parts = split(pieces, if can_seek { groups_per_part } else { all_groups });
    let mut boundaries: Vec<_> = (parts.iter().skip(1))
        .map(|part| stripe.share_chunks(&columns, part[0].groups.start as usize))
        .collect();
    boundaries.insert(0, Vec::new());
    boundaries.push(Vec::new());
    let (stripe, alone) = (Arc::new(stripe), parts.len() == 1);
    let part = |(pieces, ends): (Vec<Piece>, &[Vec<_>])| {
        Part::new(scan, &stripe, pieces, alone, ends.concat())
    };
    Ok(parts.into_iter().zip(boundaries.windows(2)).map(part).collect())
}

/// Neighbouring row groups that are to be read.
pub struct Piece {
    pub groups: Range<u64>,
    /// For each of the scan's conditions, whether some row may fail it.
    pub conditions: Vec<bool>,
}

/// Deals `pieces` out into parts of `size` row groups.
fn split(pieces: Vec<Piece>, size: u64) -> Vec<Vec<Piece>> {
    let mut parts: Vec<Vec<Piece>> = Vec::new();
    let mut room = 0;
    for Piece { mut groups, conditions } in pieces {
        while !groups.is_empty() {
            if room == 0 {
                parts.push(Vec::new());
                room = size;
            }
            let taken = groups.start..groups.end.min(groups.start + room);
            (room, groups.start) = (room - (taken.end - taken.start), taken.end);
            let last = parts.len() - 1;
            parts[last].push(Piece { groups: taken, conditions: conditions.clone() });
        }
    }
    parts
}
