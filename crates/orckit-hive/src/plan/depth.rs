//! Refuses a plan that DataFusion's optimiser could not walk without exhausting the stack.
//!
//! Each clause has limits of its own, but WITH tables and views stack one query on another.

use datafusion::common::tree_node::{TreeNodeRecursion, TreeNodeVisitor};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;

use crate::error::fail;

/// A release build needs up to half of a main thread's stack for this many steps.
const MAX_STEPS: usize = 2000;

pub(super) fn check(plan: &LogicalPlan) -> Result<()> {
    plan.visit_with_subqueries(&mut Depth(0)).map(drop)
}

struct Depth(usize);

impl TreeNodeVisitor<'_> for Depth {
    type Node = LogicalPlan;

    fn f_down(&mut self, _: &LogicalPlan) -> Result<TreeNodeRecursion> {
        self.0 += 1;
        if self.0 > MAX_STEPS {
            fail!(
                "the query's plan is more than {MAX_STEPS} steps deep; store a part of it with \
                 CREATE TABLE ... AS"
            );
        }
        Ok(TreeNodeRecursion::Continue)
    }

    fn f_up(&mut self, _: &LogicalPlan) -> Result<TreeNodeRecursion> {
        self.0 -= 1;
        Ok(TreeNodeRecursion::Continue)
    }
}
