//! Changes the metadata of an uncompressed ORC file and keeps its lengths right, which changes of
//! single bytes seldom do.

use prost::Message;

use crate::choices::Choices;
use crate::proto::{Footer, PostScript, StripeFooter};

/// A file cut round the footer of its last stripe.
pub(crate) struct Parts {
    pub before: Vec<u8>,
    pub stripe: StripeFooter,
    pub statistics: Vec<u8>,
    pub footer: Footer,
    pub postscript: PostScript,
}

impl Parts {
    fn split(mut file: &[u8]) -> Option<Self> {
        let postscript_len = *file.split_off_last()?;
        let mut last = |len: u64| file.split_off(file.len().checked_sub(len as usize)?..);
        let postscript = PostScript::decode(last(postscript_len.into())?).ok()?;
        let footer = Footer::decode(last(postscript.footer_length())?).ok()?;
        let statistics = last(postscript.metadata_length())?.to_vec();
        let stripe = StripeFooter::decode(last(footer.stripes.last()?.footer_length())?).ok()?;
        Some(Self { before: file.to_vec(), stripe, statistics, footer, postscript })
    }

    /// The file, with each footer passed through `frame`.
    pub fn join(mut self, frame: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let stripe = frame(&self.stripe.encode_to_vec());
        self.footer.stripes.last_mut().unwrap().footer_length = Some(stripe.len() as u64);
        let footer = frame(&self.footer.encode_to_vec());
        self.postscript.footer_length = Some(footer.len() as u64);
        let postscript = self.postscript.encode_to_vec();
        let end = vec![postscript.len() as u8];
        [self.before, stripe, self.statistics, footer, postscript, end].concat()
    }
}

fn any_of<'a, T>(all: &'a mut [T], choices: &mut Choices) -> Option<&'a mut T> {
    all.get_mut(choices.below(all.len()))
}

/// `file` with one thing in its metadata changed; `None` if that does not parse.
pub fn forge(file: &[u8], choices: &mut Choices) -> Option<Vec<u8>> {
    let mut parts = Parts::split(file)?;
    let Parts { footer, stripe, postscript, .. } = &mut parts;
    let size = choices.number(33).unsigned_abs() as u32;
    match choices.below(14) {
        0 => {
            any_of(&mut footer.stripes, choices)?.number_of_rows = Some(size.into());
            footer.number_of_rows = None;
        }
        1 => footer.row_index_stride = Some(size),
        2 => {
            footer.writer = Some(choices.below(6) as u32);
            footer.software_version = choices.pick(&[None, Some("1.7.0".into())]);
            postscript.writer_version = Some(choices.below(10) as u32);
        }
        3 => footer.calendar = Some(choices.below(3) as i32),
        4 => postscript.version = choices.pick(&[vec![], vec![0, 11], vec![1, 9999]]),
        5 => {
            let zones = ["America/Los_Angeles", "Pacific/Apia", "GMT+05:30", "CTT", "GMT-23:59"];
            stripe.writer_timezone = Some(choices.pick(&zones).into());
        }
        6 => any_of(&mut footer.types, choices)?.kind = Some(choices.below(21) as i32),
        7 => {
            let ty = any_of(&mut footer.types, choices)?;
            (ty.precision, ty.scale) = (Some(size % 39), Some(choices.below(39) as u32));
            ty.maximum_length = Some(size);
        }
        8 => any_of(&mut stripe.columns, choices)?.kind = Some(choices.below(4) as i32),
        9 => any_of(&mut stripe.columns, choices)?.dictionary_size = Some(size),
        10 => any_of(&mut stripe.streams, choices)?.kind = Some(choices.below(12) as i32),
        11 => {
            let column = choices.below(footer.types.len()) as u32;
            any_of(&mut stripe.streams, choices)?.column = Some(column);
        }
        12 => {
            let statistics = any_of(&mut footer.statistics, choices)?;
            let [low, high] = [(); 2].map(|()| choices.number(64) as i64);
            if let Some(times) = &mut statistics.timestamp {
                (times.minimum_utc, times.maximum_utc) = (Some(low), Some(high));
            }
            if let Some(dates) = &mut statistics.date {
                (dates.minimum, dates.maximum) = (Some(low as i32), Some(high as i32));
            }
            if let Some(decimals) = &mut statistics.decimal {
                decimals.minimum = Some(format!("{low}E{}", high as i32));
                decimals.sum = decimals.minimum.clone();
            }
        }
        _ => {
            // The last field becomes the root, so that no other can fail before it.
            let last = *footer.types.first()?.subtypes.last()?;
            let mut types = footer.types.get(last as usize..)?.to_vec();
            let lower = |id: &mut u32| *id = id.wrapping_sub(last);
            types.iter_mut().flat_map(|ty| &mut ty.subtypes).for_each(lower);
            for stream in &mut stripe.streams {
                stream.kind = if stream.column() < last { Some(99) } else { stream.kind };
                stream.column = Some(stream.column().saturating_sub(last));
            }
            stripe.columns = stripe.columns.get(last as usize..)?.to_vec();
            footer.statistics = footer.statistics.get(last as usize..)?.to_vec();
            footer.types = types;
        }
    }
    Some(parts.join(<[u8]>::to_vec))
}
