//! `SHOW`, and `SET` without a value.

use wildmatch::WildMatch;

use super::Run;
use super::spelling::definition;
use crate::error::{Result, fail};
use crate::syntax::Show;

impl Run<'_> {
    pub(super) fn show(&mut self, show: Show) -> Result<()> {
        let (title, names, pattern) = match show {
            Show::Databases(pattern) => {
                ("database_name", self.warehouse()?.catalog().database_names()?, pattern)
            }
            Show::Tables { database, views_only, pattern } => {
                let tables = self.warehouse()?.catalog().tables(&database)?.into_iter();
                let tables = tables.filter(|table| table.is_view() || !views_only);
                ("tab_name", tables.map(|table| table.name.table().to_owned()).collect(), pattern)
            }
            Show::Functions(pattern) => {
                let mut names =
                    Vec::from_iter(orckit_hive::function_names().into_iter().map(Into::into));
                names.sort();
                ("tab_name", names, pattern)
            }
            Show::Partitions(name, spec) => {
                let table = self.stored_table(&name)?;
                if !table.is_partitioned() {
                    fail!("{name} has no partition columns");
                }
                let chosen = self.partitions(&table)?.matching(&self.selection(&table, spec)?);
                ("partition", chosen.into_iter().map(|partition| partition.name).collect(), None)
            }
            Show::Columns(name) => {
                let table = self.table(&name)?;
                ("field", table.all_columns().map(|c| format!("{:20}", c.name)).collect(), None)
            }
            Show::Properties(name, Some(key)) => {
                let value = self.parameters(&self.table(&name)?, None)?.remove(&key);
                let absent = || format!("Table {name} does not have property: {key}");
                ("prpt_value", vec![value.unwrap_or_else(absent)], None)
            }
            Show::Properties(name, None) => {
                let properties = self.parameters(&self.table(&name)?, None)?;
                return self
                    .reply(["prpt_name", "prpt_value"], properties.into_iter().map(Into::into));
            }
            Show::CreateTable(name) => {
                let text = definition(&self.table(&name)?, &self.session.database);
                ("createtab_stmt", text.lines().map(str::to_owned).collect(), None)
            }
        };
        let wanted =
            |name: &String| pattern.as_ref().is_none_or(|pattern| matches_show(pattern, name));
        self.reply_lines(title, names.into_iter().filter(wanted))
    }

    pub(super) fn show_settings(&mut self, name: Option<String>) -> Result<()> {
        let settings = &self.session.settings;
        let lines = match name.map(|name| (settings.get(&name), name)) {
            Some((Some(value), name)) => vec![format!("{name}={value}")],
            Some((None, name)) => vec![format!("{name} is undefined")],
            None => settings.list(),
        };
        self.reply_lines("set", lines)
    }
}

/// Hive 2's patterns have `*` and `|`, and Hive 4's have `%`; no name holds any of them.
fn matches_show(pattern: &str, name: &str) -> bool {
    let pattern = pattern.to_lowercase().replace(".*", "*").replace('%', "*").replace('.', "?");
    pattern.split('|').any(|choice| WildMatch::new(choice.trim()).matches(name))
}
