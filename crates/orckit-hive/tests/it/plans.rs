//! The shape of optimised plans: filters that a scan can use, and joins on keys.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;

use crate::{Database, assert_all};

/// The filters and join keys of a query's optimised plan.
fn conditions(database: &Database, sql: &str) -> Result<String, String> {
    let plan = database.plan(sql).and_then(|plan| database.state.optimize(&plan));
    let mut found = Vec::new();
    let mut visit = |node: &LogicalPlan| {
        match node {
            LogicalPlan::Filter(filter) => found.push(filter.predicate.to_string()),
            LogicalPlan::Join(join) => {
                found.extend(join.on.iter().map(|(a, b)| format!("{a} ON {b}")))
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.and_then(|plan| plan.apply(&mut visit)).map_err(|error| error.to_string())?;
    Ok(found.join("; "))
}

#[test]
fn constants_take_the_type_of_the_column() {
    let database = Database::sample();
    let cases = [
        ("id = '7'", "emp.id = Int32(7)"),
        ("7L < id", "emp.id > Int32(7)"),
        ("id < 2.5", "emp.id <= Int32(2)"),
        ("id >= -2.5D", "emp.id > Int32(-3)"),
        ("id IN ('1', '02', 'x')", "emp.id = Int32(1)"),
        ("hired >= '2020-01-01'", "emp.hired >= Date32(\"2020-01-01\")"),
        ("hired <= date '2020-01-03' - interval '2' day", "emp.hired <= Date32(\"2020-01-01\")"),
        ("hired < timestamp '2020-01-01 10:00:00'", "emp.hired <= Date32(\"2020-01-01\")"),
        ("pay > 0.06 - 0.01", "emp.pay > Decimal64(0.05,7,2)"),
        ("name LIKE 'a%'", "emp.name LIKE Utf8View(\"a%\")"),
    ];
    assert_all(cases.map(|(test, expected)| {
        (test, conditions(&database, &format!("SELECT id FROM emp WHERE {test}")), expected.into())
    }));
}

/// Moving the conversion to the constant must not change any answer.
#[test]
fn a_constant_compares_as_a_column_with_its_value_does() {
    let mut database = Database::sample();
    let constants = [
        "2",
        "2.5",
        "-2.5",
        "'2'",
        "'2.5'",
        "'x'",
        "80.5D",
        "80.499",
        "1e30",
        "99999999999",
        "1e-50",
    ];
    for constant in constants {
        database.create("t", &format!("SELECT {constant} AS c"));
        let query = |other: &str| {
            let test = |op| format!("id {op} {other}, {other} {op} pay");
            let tests = ["=", "<>", "<", "<=", ">", ">=", "<=>"].map(test).join(", ");
            database.run(&format!("SELECT {tests} FROM emp, t ORDER BY id")).unwrap()
        };
        assert_eq!(query(constant), query("c"), "{constant}");
    }
}

#[test]
fn joins_of_different_types_have_keys() {
    let database = Database::sample();
    let sql = "SELECT 1 FROM emp a, emp b WHERE a.id = b.name";
    assert_eq!(conditions(&database, sql).unwrap(), "double(a.id) ON double(b.name)");
}

/// A projection takes time in the square of its columns to plan.
#[test]
fn whole_rows_need_no_projection() {
    let plan = Database::sample().plan("SELECT * FROM emp WHERE id > 1 LIMIT 2").unwrap();
    assert!(!plan.exists(|step| Ok(matches!(step, LogicalPlan::Projection(_)))).unwrap(), "{plan}");
    assert_eq!(plan.schema().field(0).name(), "id");
}
