//! Dialects, headers and the options that override them.

use orckit_text::{HiveFormat, Input, ReadOptions, ReaderBuilder};

use crate::{Table, assert_refused, builder, read, read_with};

#[test]
fn dialects_and_headers() {
    let cases = [
        (
            "a;1,5;2,5\nb;3,5;4,5\n",
            "_col0:string _col1:decimal(18,1) _col2:decimal(18,1)",
            "a|1.5|2.5 / b|3.5|4.5",
        ),
        ("1,a|b,2\n3,c|d,4\n", "_col0:bigint _col1:string _col2:bigint", "1|a|b|2 / 3|c|d|4"),
        ("id, name\n1, \"a, b\"\n2, \n", "id:bigint name:string", "1|a, b / 2|~"),
        (" id ,Id,id_2\n1,2,3\n", "id:bigint Id_3:bigint id_2:bigint", "1|2|3"),
        ("a,b\n1,2,\n3,4,\n", "a:bigint b:bigint", "1|2 / 3|4"),
        ("a,b,\n1,2\n3,4\n", "a:bigint b:bigint", "1|2 / 3|4"),
        ("n\n1\n\n2\n\n", "n:bigint", "1 / ~ / 2"),
        ("a,b\n1,2\n  \n,\n3,4\n,\n\x1a", "a:bigint b:bigint", "1|2 / ~|~ / 3|4"),
        ("Report\nMade by:,me\n\nid,x,y\n1,2,3\n", "id:bigint x:bigint y:bigint", "1|2|3"),
        ("# a comment, with a comma\nid,x\n1,2\n", "id:bigint x:bigint", "1|2"),
        (
            "Staff\n\nname,town\nAda,Leeds\nBo,York\n",
            "name:string town:string",
            "Ada|Leeds / Bo|York",
        ),
        (
            "firm\nAlder\nBirch, Beech and Co\nCedar\n",
            "firm:string",
            "Alder / Birch, Beech and Co / Cedar",
        ),
        ("# Source: me\nfirm\nAlder\n", "firm:string", "Alder"),
        ("Sales\nby day\n\namount\n1\n2\n", "amount:bigint", "1 / 2"),
        ("amount\n\nnone\n1\n2\nmany\n3\n", "amount:string", "~ / none / 1 / 2 / many / 3"),
        ("Report,,,,\na,b,,,\n1,2,,,\n", "a:bigint b:bigint _col2:string _col3:string", "1|2|~|~"),
        ("land,2019,2020\nx,5,7\n", "land:string 2019:bigint 2020:bigint", "x|5|7"),
        ("x,2000\ny,1.5\n", "_col0:string _col1:decimal(18,1)", "x|2000.0 / y|1.5"),
        (
            "AB12,red\nCD34,blue\nEF56,red\n",
            "_col0:string _col1:string",
            "AB12|red / CD34|blue / EF56|red",
        ),
        ("a\x01b\nc\x01\"d\"\n", "_col0:string _col1:string", "a|b / c|\"d\""),
        ("1\ta\\\tb\n2\tc\\\nd\n3\t\\N\n", "_col0:bigint _col1:string", "1|a\tb / 2|c\nd / 3|~"),
        ("id,size\n1,5\" nail\n2,\"a\" \n", "id:bigint size:string", "1|5\" nail / 2|a"),
    ];
    for (text, columns, rows) in cases {
        let table = read(text);
        assert_eq!((table.columns().as_str(), table.text().as_str()), (columns, rows), "{text:?}");
    }
}

#[test]
fn damaged_rows_are_not_mistaken_for_titles() {
    assert_refused(builder("1,2\n3,4,5\n6,7,8\n"), &["line 1:", "expected 3 fields but found 2"]);
    assert_refused(builder("a,b\n1,2,3\n4,5,6\n"), &["line 2:", "expected 2 fields but found 3"]);
    assert_refused(builder("1,2\n3,4,5\n"), &["line 2:"]);
    assert_refused(builder("1|2|\n3|4|\n5|\n"), &["line 3:"]);
    assert_refused(builder("a,b\n1,\"x\n2,\"y\"\n3,z\n"), &["line 2:", "unclosed"]);
}

#[test]
fn every_guess_has_an_override() {
    let check = |text: &str, change: fn(&mut ReadOptions), rows: &str| {
        let mut options = ReadOptions::default();
        change(&mut options);
        assert_eq!(read_with(text, options).text(), rows, "{text:?}");
    };
    check("a~|~b\n1~|~x|y\n", |options| options.delimiter = Some(b"~|~".into()), "1|x|y");
    check("a¦b\n1¦§\n", |options| options.delimiter = Some("¦".into()), "1|§");
    check("a,b\n1,\"x\"\n", |options| options.quote = Some(None), "1|\"x\"");
    check("a,b\n1,'x,y'\n", |options| options.quote = Some(Some(b'\'')), "1|x,y");
    check("a,b\n1,\"x\\\\y\"\n", |options| options.escape = Some(Some(b'\\')), "1|x\\y");
    check("a,b\nc,d\n", |options| options.header = Some(false), "a|b / c|d");
    check("1,2\n3,4\n", |options| options.header = Some(true), "3|4");
    check("0,0\na,b\n1,2\n", |options| options.skip_lines = Some(1), "1|2");
    check("a,b\n1,2\n\n(1 row)\n\n", |options| options.skip_footer = 1, "1|2");
    check("1,2,\n", |options| options.trailing_delimiter = Some(false), "1|2|~");
    check("1, a\n", |options| options.space_after_delimiter = Some(false), "1| a");
    check(
        "a,b\n-999,\n1,\\N\n,-999\n",
        |options| options.null = Some("-999".into()),
        "~| / 1|\\N / ~|~",
    );
    check("d\n01/02/2020\n", |options| options.date_order = "mdy".parse().ok(), "2020-01-02");
    check("a|b\n1,234|5\n", |options| options.decimal_mark = ".".parse().ok(), "1234|5");
}

#[test]
fn a_footer_is_found_at_the_end_of_a_stream() {
    let text = format!("a,b\n{}total\nend\n", "1,2\n".repeat(300_000));
    let options = ReadOptions { skip_footer: 2, ..ReadOptions::default() };
    let table = Table::read(
        ReaderBuilder::new(Input::stream("-", std::io::Cursor::new(text))).with_options(options),
    )
    .unwrap();
    assert_eq!((table.report.rows, table.report.skipped_lines), (300_000, 2));
}

#[test]
fn encodings() {
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..ReadOptions::default() };
    assert_eq!(read_with(b"a,b\n1,J\xfcrgen\n", named("latin-1")).text(), "1|Jürgen");
    assert_refused(
        builder(b"a,b\n1,x\n2,\x82\n").with_options(named("shift_jis")),
        &["line 3:", "Shift_JIS"],
    );
    assert_refused(builder(b"a,\xe4\n1,2\n"), &["line 1:", "--encoding"]);
    assert_refused(builder(b"a\0,\0b\0\n\x001\0,\x002\0\n\0"), &["--encoding utf-16le"]);
    assert_refused(builder("a").with_options(named("klingon")), &["unknown encoding"]);
    assert_refused(builder(b"PK\x03\x04rest"), &["zip"]);
    assert_refused(builder(""), &["empty"]);
}

#[test]
fn any_bytes_give_a_valid_table_or_an_error() {
    let pieces: Vec<&[u8]> = b",~\n~1~a~\"~;~\r\n~\r~ ~\\~\\N~\t~.~-~e~0~#~:~sep=~2020-01-02~\xc3\xa9~\xff~\x01~\x02~[~]"
        .split(|&byte| byte == b'~')
        .collect();
    let (rng, mut tables) = (&mut fastrand::Rng::with_seed(1), 0);
    let declared = crate::schema("a DECIMAL(5,2), b CHAR(2), c MAP<INT,ARRAY<DATE>>");
    for round in 0..6000 {
        let kinds = rng.usize(3..=pieces.len());
        let text: Vec<u8> =
            (0..rng.usize(..60)).flat_map(|_| pieces[rng.usize(..kinds)]).copied().collect();
        let options = ReadOptions {
            header: [None, Some(true), Some(false)][rng.usize(..3)],
            skip_footer: rng.u64(..6).saturating_sub(3),
            skip_lines: rng.bool().then(|| rng.u64(..3)),
            trailing_delimiter: [None, None, Some(true)][rng.usize(..3)],
            schema: rng.bool().then(|| declared.clone()),
            ..ReadOptions::default()
        };
        let format = HiveFormat {
            quote: rng.bool().then_some(b'"'),
            header_lines: rng.u64(..2),
            ..HiveFormat::open_csv()
        };
        let reader = match round % 3 {
            0 => builder(&text),
            1 => builder(&text).with_options(options).with_rejects(true).with_line_numbers(true),
            _ => ReaderBuilder::hive(crate::input(&text), declared.clone(), format),
        };
        match Table::read(reader.with_parallel(false)) {
            Ok(table) => {
                assert_eq!(
                    table.rows().len() as u64,
                    table.report.rows,
                    "{:?}",
                    text.escape_ascii().to_string()
                );
                tables += 1;
            }
            Err(error) => {
                assert!(round % 3 < 2 && error.to_string().starts_with("in.csv"), "{error}")
            }
        }
    }
    assert!(tables > 3000, "{tables}");
}

#[test]
fn a_header_that_may_be_a_row_gets_a_note() {
    let notes = read("alice,london\nbob,paris\n").report.notes;
    assert!(notes[0].contains("\"alice\" is taken as the header"), "{notes:?}");
    assert_eq!(read("name,age\nbob,7\n").report.notes, [""; 0]);
}

#[test]
fn a_possible_title_above_one_column_gets_a_note_that_settles_it() {
    for text in ["Staff\n\nname\nAda\nBo\n", "Staff\nname\nAda\nBo\n", "Staff\nage\n31\n45\n"] {
        let notes = read(text).report.notes;
        assert!(notes.iter().any(|note| note.contains("title, pass --skip-lines 1")), "{notes:?}");
        let options = ReadOptions { skip_lines: Some(1), ..ReadOptions::default() };
        assert_eq!(read_with(text, options).rows().len(), 2, "{text:?}");
    }
}
