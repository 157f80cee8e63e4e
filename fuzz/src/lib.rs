//! What the fuzz targets and the seed program share.

pub mod arrays;
pub mod cells;
pub mod choices;
pub mod conditions;
pub mod forge;
pub mod orc;
#[allow(dead_code)]
#[path = "../../crates/orckit-orc/src/proto.rs"]
mod proto;
pub mod runs;
pub mod streams;
pub mod table;

/// Makes the calling thread rayon's only one, so that an input always takes the same path.
pub fn use_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("nothing has used rayon yet");
}

/// The columns of every table in the `hiveql` target.
pub const SQL_COLUMNS: &str = "b boolean, y tinyint, i int, n bigint, f float, d double, \
    p decimal(12,2), q decimal(38,10), s string, c char(3), v varchar(5), x binary, day date, \
    ts timestamp, l array<int>, m map<string,int>, r struct<i:int,s:string>";
