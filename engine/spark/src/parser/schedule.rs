//! Schedules, and what drives a simulation.

use super::lexer::Kind;
use super::{Bindings, Parser};
use crate::Result;
use crate::ast::{BinaryOp, CreateSchedule, ExprKind, Ident, IfExists, Land, ParsedQuery, ScheduleCommand};
use crate::error::bail;
use mlv_api::{FileFormat, Timing};

/// Fabric's longest interval, which is ten years.
const MAX_MINUTES: u64 = 5_270_400;
const DAY_MINUTES: u64 = 24 * 60;

impl Parser<'_> {
    /// `None` if the statement is about something else.
    pub(super) fn schedule_command(&mut self) -> Result<Option<ScheduleCommand>> {
        let creates =
            |ahead| self.looks_at(ahead, "CREATE SCHEDULE") || self.looks_at(ahead, "CREATE OR REPLACE SCHEDULE");
        Ok(Some(if creates(0) {
            ScheduleCommand::Create(self.create_schedule()?.into())
        } else if creates(1) && self.eat("EXPLAIN") {
            ScheduleCommand::Explain(self.create_schedule()?.into())
        } else if self.eat("ALTER SCHEDULE") {
            let (name, pauses) = (self.identifier()?, self.choose(&[("PAUSE", true), ("RESUME", false)]));
            let other = || self.expected("PAUSE or RESUME").with_help("Change anything else with CREATE OR REPLACE.");
            ScheduleCommand::Pause(name, pauses.ok_or_else(other)?)
        } else if self.eat("DROP SCHEDULE") {
            ScheduleCommand::Drop { if_exists: self.eat("IF EXISTS"), name: self.identifier()? }
        } else if self.eat("SHOW SCHEDULES") {
            ScheduleCommand::Show
        } else if self.eat("SHOW CREATE SCHEDULE") {
            ScheduleCommand::ShowCreate(self.identifier()?)
        } else if self.eat("RUN DUE SCHEDULES") {
            ScheduleCommand::RunDue
        } else if self.eat("RUN") {
            ScheduleCommand::Run(self.expect("SCHEDULE").and_then(|()| self.identifier())?)
        } else {
            return Ok(None);
        }))
    }

    fn create_schedule(&mut self) -> Result<CreateSchedule> {
        let start = self.span();
        self.advance();
        let replace = self.eat("OR REPLACE");
        self.advance();
        let if_exists: IfExists = self.if_exists(replace, start)?;
        let (name, timing_start, timing) = (self.identifier()?, self.span(), self.timing()?);
        let timing_span = self.since(timing_start);
        let (mut time_zone, mut starts, mut ends, mut timeout_ms, mut comment) = (None, None, None, None, None);
        let mut is_paused = false;
        while !self.eat("AS") {
            let clauses = [("TIME ZONE", 0), ("STARTS", 1), ("ENDS", 2), ("TIMEOUT", 3), ("COMMENT", 4), ("PAUSED", 5)];
            match self.choose(&clauses) {
                Some(0) => time_zone = Some(self.string_with_span()?),
                Some(1) => starts = Some(self.local_time()?),
                Some(2) => ends = Some(self.local_time()?),
                Some(3) => timeout_ms = Some(self.timeout_ms()?),
                Some(4) => comment = Some(self.string()?),
                Some(_) => is_paused = true,
                None => return Err(self.expected("TIME ZONE, STARTS, ENDS, TIMEOUT, COMMENT, PAUSED or AS")),
            }
        }
        // It will run in no session, so it can use none of this one's parameters.
        let script_start = self.span();
        self.bindings = Bindings::NONE;
        self.nested(Self::program).map_err(|error| match error.0.class == "UNBOUND_SQL_PARAMETER" {
            true => error.with_help("A schedule has no parameters. Write the value, or DECLARE a variable."),
            false => error,
        })?;
        let span = self.since(script_start);
        let script = Ident { value: self.source(span).to_owned(), span };
        Ok(CreateSchedule {
            name,
            if_exists,
            timing,
            timing_span,
            time_zone,
            starts,
            ends,
            timeout_ms,
            comment,
            is_paused,
            script,
        })
    }

    fn local_time(&mut self) -> Result<Ident> {
        self.eat_any(&["TIMESTAMP", "DATE"]);
        self.string_with_span()
    }

    /// A count, which may be left out for 1, and a unit in the singular or the plural.
    fn amount<T: Copy>(&mut self, units: &[(&str, T)]) -> Result<(u64, T)> {
        let start = self.span();
        let count = if self.kind(0) == Kind::Number { self.count()? as u64 } else { 1 };
        if !(1..=u64::from(u32::MAX)).contains(&count) {
            bail!(start => "MLV_INVALID_SCHEDULE", "The number must be from 1 to {}.", u32::MAX);
        }
        let word = self.peek(0).trim_end_matches(['s', 'S']);
        let Some((_, unit)) = units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(word)) else {
            let names = Vec::from_iter(units.iter().map(|(unit, _)| format!("{unit}S")));
            return Err(self.expected(&format!("one of {}", names.join(", "))));
        };
        self.advance();
        Ok((count, *unit))
    }

    fn timeout_ms(&mut self) -> Result<u64> {
        let (count, seconds) = self.amount(&[("SECOND", 1), ("MINUTE", 60), ("HOUR", 3600), ("DAY", 86_400)])?;
        Ok(count * seconds * 1000)
    }

    fn timing(&mut self) -> Result<Timing> {
        let start = self.span();
        match self.choose(&[("EVERY", 0), ("DAILY", 1), ("WEEKLY", 2), ("MONTHLY", 3), ("CRON", 4)]) {
            Some(0) => {}
            Some(1) => return Ok(Timing::Daily { times: self.times()? }),
            Some(2) => {
                let weekday = |parser: &mut Self| {
                    let day = Timing::parse_weekday(parser.peek(0).trim_matches('\''));
                    day.ok_or_else(|| parser.expected("a day such as MON")).inspect(|_| _ = parser.advance())
                };
                self.expect("ON")?;
                return Ok(Timing::Weekly { weekdays: self.sorted_list(weekday)?, times: self.times()? });
            }
            Some(3) => return self.monthly(1),
            Some(_) => return Ok(Timing::Cron { pattern: self.string()? }),
            None => return Err(self.expected("EVERY, DAILY, WEEKLY, MONTHLY or CRON")),
        }
        const MONTH: u64 = 30 * DAY_MINUTES;
        let units = [("MINUTE", 1), ("HOUR", 60), ("DAY", DAY_MINUTES), ("WEEK", 7 * DAY_MINUTES), ("MONTH", MONTH)];
        match self.amount(&units)? {
            (count, unit) if count * unit > MAX_MINUTES => {
                bail!(self.since(start) => "MLV_INVALID_SCHEDULE", "A schedule must come round at least every ten years.")
            }
            (count, MONTH) => self.monthly(count as u32),
            (count, unit @ DAY_MINUTES..) => Ok(Timing::Days { count: (count * unit / DAY_MINUTES) as u32 }),
            (count, unit) => Ok(Timing::Minutes { count: (count * unit) as u32 }),
        }
    }

    fn monthly(&mut self, every: u32) -> Result<Timing> {
        let day = |parser: &mut Self| {
            let day = if parser.at("LAST") { Some(31) } else { parser.peek(0).parse().ok() };
            let day = day.filter(|day| (1..=31).contains(day));
            day.ok_or_else(|| parser.expected("a day from 1 to 31, or LAST")).inspect(|_| _ = parser.advance())
        };
        self.expect("ON")?;
        Ok(Timing::Monthly { every, days: self.sorted_list(day)?, times: self.times()? })
    }

    fn times(&mut self) -> Result<Vec<u32>> {
        self.expect("AT")?;
        self.sorted_list(|parser| {
            let Ident { value, span } = parser.string_with_span()?;
            match Timing::parse_time(&value) {
                Some(time) => Ok(time),
                None => bail!(span => "MLV_INVALID_SCHEDULE", "'{value}' is not a time of day. Write one from '00:00' to '23:59'."),
            }
        })
    }

    fn sorted_list(&mut self, item: impl FnMut(&mut Self) -> Result<u32>) -> Result<Vec<u32>> {
        Ok(std::collections::BTreeSet::from_iter(self.list(item)?).into_iter().collect())
    }

    /// What follows `ADVANCE`, as a query that gives the time to go to.
    pub(super) fn clock_target(&mut self) -> Result<ParsedQuery> {
        self.expect("CLOCK")?;
        let is_relative = self.choose(&[("BY", true), ("TO", false)]).ok_or_else(|| self.expected("BY or TO"))?;
        let (start, mut time) = (self.span(), self.expression()?);
        if is_relative {
            let now = self.call_node(start, "current_timestamp", Vec::new());
            time = self.node(start, ExprKind::Chain(now.into(), vec![(BinaryOp::Add, time)]));
        }
        Ok(self.selecting(vec![time]))
    }

    pub(super) fn land(&mut self) -> Result<Land> {
        let formats = [("CSV", FileFormat::Csv), ("JSON", FileFormat::Json), ("PARQUET", FileFormat::Parquet)];
        let format = self.choose(&formats).ok_or_else(|| self.expected("CSV, JSON or PARQUET"))?;
        self.expect("IN")?;
        let folder = self.string_with_span()?;
        self.expect("AS")?;
        Ok(Land { format, folder, query: self.parsed_query()? })
    }
}
