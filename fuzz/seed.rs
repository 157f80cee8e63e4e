//! `seed FOLDER` writes each target's first inputs, from our own writer and from `testdata`.

use std::fs;
use std::path::{Path, PathBuf};

use orckit_fuzz::choices::Choices;
use orckit_fuzz::orc;
use orckit_fuzz::streams::{DECODERS, Decoder};
use orckit_fuzz::table::Table;
use orckit_orc::{Codec, OrcFile, StreamKind, WriterOptions};

const QUERIES: [&str; 12] = [
    "SELECT i + n * p, q / y, concat(s, c, v), l[0], m['a'], r.s FROM t WHERE b AND d > f",
    "SELECT s, sum(p), count(DISTINCT i), grouping__id FROM t GROUP BY s, c WITH CUBE HAVING max(d) > 1",
    "SELECT rank() OVER w, lag(s, 1) OVER (ORDER BY i ROWS 2 PRECEDING) FROM t WINDOW w AS (PARTITION BY c ORDER BY ts)",
    "SELECT a.i FROM t a LEFT SEMI JOIN t z ON a.i = z.n FULL JOIN u USING (s) LIMIT 1, 2",
    "WITH w AS (SELECT i, s FROM t) SELECT * FROM w UNION SELECT n, c FROM t EXCEPT SELECT 1, 'a'",
    "SELECT k, e FROM t LATERAL VIEW OUTER explode(m) z AS k, e DISTRIBUTE BY k SORT BY e DESC",
    "SELECT i FROM t a WHERE i NOT IN (SELECT n FROM u) AND EXISTS (SELECT 1 FROM u WHERE u.s = a.s)",
    "SELECT (SELECT max(p) FROM u), CASE WHEN s RLIKE 'a+' THEN day ELSE ts END FROM 'path'",
    "SELECT ts + INTERVAL '1-2' YEAR TO MONTH, day - 3 DAYS, extract(week FROM ts), i BETWEEN 1 AND 2 FROM t",
    "FROM t INSERT INTO a PARTITION (k = 1) SELECT i WHERE s LIKE 'a%' INSERT OVERWRITE TABLE z SELECT stack(2, i, n)",
    "EXPLAIN SELECT percentile(n, array(0.5)), collect_set(s), avg(q) FROM t GROUP BY i GROUPING SETS (i, ())",
    "SELECT * FROM (VALUES (1, 'a'), (NULL, x'00')) z (i, s) WHERE (i, s) IN ((1, 'a')) OR i <=> 2 IS NOT TRUE",
];

fn main() {
    let corpus = PathBuf::from(std::env::args_os().nth(1).expect("usage: seed FOLDER"));
    let noise = &mut Choices::noise(0);
    let all = [
        ("orc_reader", files(noise)),
        ("decoders", streams(noise)),
        ("text", texts(noise)),
        ("round_trip", (0..300).map(|_| noise.bytes(200)).collect()),
        ("pushdown", (0..300).map(|_| noise.bytes(250)).collect()),
        ("hiveql", scripts()),
    ];
    for (target, inputs) in all {
        fs::create_dir_all(corpus.join(target)).unwrap();
        for (index, input) in inputs.iter().enumerate() {
            fs::write(corpus.join(target).join(format!("seed-{index}")), input).unwrap();
        }
    }
    fs::write(corpus.join("hiveql.dict"), keywords()).unwrap();
}

fn testdata(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(folder);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|wanted| path.extension().is_some_and(|found| found == *wanted))
}

fn files(noise: &mut Choices) -> Vec<Vec<u8>> {
    let file = |_| {
        let table = Table::invent(noise, 150);
        let options = orc::invent_options(&table, noise);
        let row_index_stride = options.row_index_stride.min(50) * 3;
        orc::write(&table, WriterOptions { row_index_stride, ..options }, noise).to_vec()
    };
    (0..600).map(file).filter(|file| file.len() <= 2000).collect()
}

/// Streams that our writer made, under every decoder: each is valid for some.
fn streams(noise: &mut Choices) -> Vec<Vec<u8>> {
    let mut inputs = Vec::new();
    for _ in 0..100 {
        let table = Table::invent(noise, 600);
        for (index, decoder) in DECODERS.into_iter().enumerate() {
            let (codec, skipped) = match decoder {
                Decoder::Chunks(Codec::Lzo | Codec::Brotli) => (Codec::None, 0),
                Decoder::Chunks(codec) => (codec, 3),
                _ => (Codec::None, 0),
            };
            let bytes = orc::write(&table, WriterOptions { codec, ..Default::default() }, noise);
            let file = OrcFile::open(bytes.clone()).unwrap();
            let footer = (!file.stripes().is_empty()).then(|| file.stripe_footer(0).unwrap());
            let Some(range) = footer.and_then(|footer| footer.stream(2, StreamKind::Data)) else {
                continue;
            };
            let stream = &bytes[range.start as usize..range.end as usize];
            let stream = match decoder {
                Decoder::Chunks(Codec::Lzo) => lzokay::compress::compress(stream).unwrap(),
                Decoder::Chunks(Codec::Brotli) => brotli_of(stream),
                _ => stream.get(skipped..).unwrap_or_default().to_vec(),
            };
            inputs.push([vec![index as u8], noise.bytes(3), stream].concat());
        }
    }
    inputs
}

fn brotli_of(mut bytes: &[u8]) -> Vec<u8> {
    let settings = brotli::enc::BrotliEncoderParams { quality: 2, lgwin: 16, ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut bytes, &mut compressed, &settings).unwrap();
    compressed
}

fn texts(noise: &mut Choices) -> Vec<Vec<u8>> {
    let files = testdata("intake").into_iter();
    let files = files.filter(|(path, _)| !has_extension(path, &["json", "md", "gz", "zst"]));
    let mut inputs = Vec::new();
    for (_, text) in files {
        let body = text.splitn(2, |&byte| byte == b'\n').last().unwrap_or_default();
        for (mode, text) in [(0, &text[..]), (3, body), (6, body)] {
            inputs.push([&[mode], &noise.bytes(15)[..], text].concat());
        }
    }
    inputs
}

fn scripts() -> Vec<Vec<u8>> {
    let mut statements: Vec<String> = QUERIES.map(String::from).into();
    for (path, bytes) in [testdata("hiveql"), testdata("hiveql/scripts")].concat() {
        let text = String::from_utf8_lossy(&bytes);
        if has_extension(&path, &["tsv"]) {
            let expressions = text.lines().filter_map(|line| line.split_once('\t'));
            statements.extend(expressions.map(|(expression, _)| format!("SELECT {expression}")));
        } else if has_extension(&path, &["hql"]) {
            statements.extend(text.split(";\n").map(String::from));
        }
    }
    statements.iter().map(|sql| format!("\0\0\0\0{sql}").into()).collect()
}

/// libFuzzer's dictionary: the words of the statements above and of `testdata`.
fn keywords() -> String {
    let text = String::from_utf8_lossy(&scripts().concat()).into_owned();
    let words = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_syntax = |word: &&str| {
        let is_keyword =
            word.len() > 2 && word.bytes().all(|b| b.is_ascii_uppercase() || b == b' ');
        is_keyword || word.ends_with('(')
    };
    let words: std::collections::BTreeSet<_> = words.filter(is_syntax).collect();
    words.iter().map(|word| format!("\" {word}\"\n")).collect()
}
