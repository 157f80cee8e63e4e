//! Short statements that would exhaust the stack, the memory or the clock.

use crate::Database;

/// With the stack of a program's main thread.
fn run(sql: String) -> Result<String, String> {
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    thread.spawn(move || Database::sample().run(&sql)).unwrap().join().unwrap()
}

fn numbered(count: usize, link: impl Fn(usize) -> String) -> String {
    (1..=count).map(link).collect()
}

#[test]
fn runaway_statements_are_refused() {
    let views = numbered(3000, |n| format!(" LATERAL VIEW explode(array(1)) v{n} AS x"));
    let doubling = numbered(40, |n| format!(", t{n} AS (SELECT a.id FROM t{0} a, t{0} b)", n - 1));
    let chain = |length| {
        let link = |n| format!(", t{n} AS (SELECT id FROM t{} WHERE id > 0 LIMIT 1)", n - 1);
        format!("WITH t0 AS (SELECT 1 id){} SELECT * FROM t{length}", numbered(length, link))
    };
    let between = "(".repeat(40) + "id > 1" + &" BETWEEN false AND true)".repeat(40);
    for (sql, cause) in [
        (format!("SELECT 1{}", " IS NULL".repeat(20_000)), "at most 200 operators"),
        (format!("SELECT 1{}", " IN (1) = true".repeat(10_000)), "at most 200 operators"),
        (format!("SELECT 1{}", "::int".repeat(20_000)), "at most 200 operators"),
        (format!("SELECT 1{}", " EXCEPT SELECT 1".repeat(3000)), "at most 200 operators"),
        (format!("SELECT {}int", "array<".repeat(20_000)), "nested too deeply"),
        (format!("SELECT 1::{}", "table(a ".repeat(20_000)), "nested too deeply"),
        (format!("SELECT {}", "INTERVAL ".repeat(60)), "nested too deeply"),
        (format!("SELECT 1 FROM emp{views}"), "at most 200 lateral views"),
        (format!("SELECT 1 FROM emp{}", numbered(3000, |n| format!(", emp e{n}"))), "1000 tables"),
        (format!("WITH t0 AS (SELECT 1 id){doubling} SELECT * FROM t40"), "expands to more"),
        (chain(3000), "`t400` stacks more than 400 queries"),
        (chain(350), "2000 steps deep"),
        (format!("SELECT {between} FROM emp"), "grows too large"),
    ] {
        let error = run(sql).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_long_union_may_stand_inside_an_expression() {
    let unions = numbered(3000, |n| format!(" UNION ALL SELECT {n}"));
    // The unknown function ends the planning once the operands have been cloned.
    for (sql, rest) in
        [("SELECT f((SELECT 0", "))"), ("SELECT 1 WHERE f(1) IN (SELECT 0", ") AND true")]
    {
        let error = run(format!("{sql}{unions}{rest}")).unwrap_err();
        assert!(error.contains("unknown function"), "{error}");
    }
}

#[test]
fn balancing_keeps_the_meaning_of_mixed_set_operations() {
    let sql = "SELECT 1 n UNION ALL SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4
               EXCEPT SELECT 3 EXCEPT SELECT 4 UNION ALL SELECT 2 UNION ALL SELECT 5
               UNION ALL SELECT 6 INTERSECT SELECT 7 ORDER BY n";
    assert_eq!(run(sql.into()).unwrap(), "1\n2\n2\n5");
}
