//! A contract's dates. A list of them, for exercise, observation or payment, is a count, times or dates.

use snell_pricing::MAX_DATES;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use super::field_map::{FieldMap, Renamed};
use crate::wire::values::List;
use crate::wire::{ApiError, FieldPath};

pub struct Schedule<'a> {
    /// The object that has the fields, and their names.
    pub parent: FieldPath,
    pub names: [&'static str; 3],
    pub count: Option<usize>,
    pub times: Option<&'a List<f64, MAX_DATES>>,
    pub dates: Option<&'a List<Date, MAX_DATES>>,
    /// Whether the last must be the maturity.
    pub ends_at_maturity: bool,
}

/// The first time of exercise or of a call.
pub struct Start {
    /// The object that has the fields, and their names.
    pub parent: FieldPath,
    pub names: [&'static str; 2],
    pub time: Option<f64>,
    pub date: Option<Date>,
}

impl Start {
    /// In years. One that has passed is now.
    pub fn resolve(
        self,
        calendar: Calendar,
        expiry: TimePoint,
        field_map: &mut FieldMap,
    ) -> Result<Option<f64>, ApiError> {
        let Self { parent, names: [time_name, name], time, date } = self;
        let Some(date) = date else { return Ok(time.map(|time| time.max(0.0))) };
        let field = parent.join(name);
        if time.is_some() {
            return Err(ApiError::invalid(field, format!("contradicts {time_name}: give one")));
        }
        let start = calendar.locate(date, &field)?;
        start.check_until(expiry, &field)?;
        field_map.renamed.push(Renamed { field: parent.join(time_name), name, passed: 0 });
        Ok(Some(start.time.max(0.0)))
    }
}

impl Schedule<'_> {
    /// The times in years, without those that have passed. Others that are wrong stay, for the library to refuse.
    pub fn resolve(
        self,
        calendar: Calendar,
        expiry: TimePoint,
        field_map: &mut FieldMap,
    ) -> Result<Vec<f64>, ApiError> {
        let ([count_name, times_name, dates_name], field) =
            (self.names, |name: &'static str| self.parent.join(name));
        let (mut times, name) = match (self.count, self.times, self.dates) {
            (Some(count @ 1..=MAX_DATES), None, None) => {
                let mut times: Vec<f64> = (0..count)
                    .rev()
                    .map(|left| expiry.time - expiry.time * left as f64 / count as f64)
                    .collect();
                times.dedup();
                (times, count_name)
            }
            (Some(count), None, None) => {
                return Err(ApiError::invalid(
                    field(count_name),
                    format!("must be between 1 and {MAX_DATES}, not {count}"),
                ));
            }
            (None, Some(times), None) => (times.to_vec(), times_name),
            (None, None, Some(dates)) => (self.times_of(dates, calendar, expiry)?, dates_name),
            (None, None, None) => {
                return Err(ApiError::invalid(
                    field(count_name),
                    format!("is required, unless {times_name} or {dates_name} is given"),
                ));
            }
            (count, times, dates) => {
                let later = if dates.is_some() { dates_name } else { times_name };
                let first = if count.is_some() || times.is_none() { count_name } else { times_name };
                return Err(ApiError::invalid(field(later), format!("contradicts {first}: give one")));
            }
        };
        if times.is_empty() {
            return Err(ApiError::invalid(
                field(name),
                format!("needs at least one {}", if name == dates_name { "date" } else { "time" }),
            ));
        }
        let is_past = |i: &usize| {
            times[*i] < 0.0 && times.get(i + 1).map_or(!self.ends_at_maturity, |next| times[*i] < *next)
        };
        let passed = (0..times.len()).take_while(is_past).count();
        times.drain(..passed);
        field_map.renamed.push(Renamed { field: field(times_name), name, passed });
        Ok(times)
    }

    fn times_of(&self, dates: &[Date], calendar: Calendar, expiry: TimePoint) -> Result<Vec<f64>, ApiError> {
        let (list, mut times, mut last) = (self.parent.join(self.names[2]), vec![], None);
        for (i, &date) in dates.iter().enumerate() {
            let field = list.join(i);
            let point = calendar.locate(date, &field)?;
            point.check_until(expiry, &field)?;
            last.replace(point).map_or(Ok(()), |before| point.check_after(before, &field))?;
            times.push(point.time);
        }
        match last.filter(|_| self.ends_at_maturity) {
            Some(last) if last.time < expiry.time && (expiry.date.is_some() || last.time < 0.0) => {
                Err(ApiError::invalid(
                    list,
                    format!(
                        "ends on {last}, before the expiry, {expiry}: add the expiry, or bring it forward"
                    ),
                ))
            }
            _ => Ok(times),
        }
    }
}
