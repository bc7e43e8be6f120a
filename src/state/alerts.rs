//! What a session remembers of its alerts.

use super::Session;
use super::notes::times;
use crate::record::{Delivery, Handover, Stamp, Token};

/// For each route. An episode that is further back does not return.
const REMEMBERED: usize = 32;

#[derive(Debug, Clone, Default)]
pub(super) struct Alerts {
    /// The latest word on each episode and route, the oldest first.
    deliveries: Vec<(Delivery, Stamp)>,
    pub acknowledged: Option<Token>,
}

impl Alerts {
    /// A `lasting` episode goes on beside the later ones, so it is not forgotten.
    fn record(&mut self, delivery: &Delivery, at: Stamp, lasting: Option<Token>) {
        self.deliveries.retain(|(old, _)| (old.episode, old.route) != (delivery.episode, delivery.route));
        self.deliveries.push((delivery.clone(), at));
        let may_go = |old: &Delivery| old.route == delivery.route && Some(old.episode) != lasting;
        let mut places = (0..self.deliveries.len()).rev().filter(|&it| may_go(&self.deliveries[it].0));
        if let Some(oldest) = places.nth(REMEMBERED) {
            self.deliveries.remove(oldest);
        }
    }
}

impl Session {
    pub fn note_delivery(&mut self, delivery: &Delivery, at: Stamp) {
        self.alerts.record(delivery, at, self.budget_episode());
    }

    pub fn delivery(&self, route: Token, episode: Token) -> Option<(Handover, Stamp)> {
        let found = self.alerts.deliveries.iter().find(|(it, _)| (it.route, it.episode) == (route, episode));
        found.map(|(delivery, at)| (delivery.outcome, *at))
    }

    pub fn last_delivery(&self, route: Token) -> Option<&Delivery> {
        self.alerts.deliveries.iter().map(|(delivery, _)| delivery).rfind(|delivery| delivery.route == route)
    }

    pub fn is_acknowledged(&self, episode: Token) -> bool {
        self.alerts.acknowledged == Some(episode)
    }

    /// One line for each route whose latest alert did not arrive.
    pub fn failed_deliveries(&self) -> impl Iterator<Item = String> {
        let all = self.alerts.deliveries.iter().map(|(delivery, _)| delivery);
        all.filter(|it| self.last_delivery(it.route) == Some(it)).filter_map(|delivery| {
            let Handover::Failed { cause, attempt, retry_in } = delivery.outcome else { return None };
            let end = if retry_in.is_none() { ", and was given up" } else { "" };
            Some(format!("delivery to {} failed {} ({cause}){end}", delivery.sink, times(attempt)))
        })
    }
}
