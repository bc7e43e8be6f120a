//! What a session remembers of its alerts.

use serde::{Deserialize, Serialize};

use crate::core::record::{Delivery, DeliveryOutcome, Stamp, Token};
use crate::core::words::times;

/// The number of episodes that are remembered for each route. An older episode does not come back.
const REMEMBERED: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Alerts {
    /// The latest delivery for each pair of episode and route, the oldest first.
    deliveries: Vec<(Delivery, Stamp)>,
    pub(super) acknowledged: Option<Token>,
    pub(super) visited: Option<Token>,
}

impl Alerts {
    /// Remembers a delivery. The `lasting` episode continues beside later ones, so it is never forgotten.
    pub(super) fn record(&mut self, delivery: &Delivery, at: Stamp, lasting: Option<Token>) {
        self.deliveries.retain(|(old, _)| (old.episode, old.route) != (delivery.episode, delivery.route));
        self.deliveries.push((delivery.clone(), at));
        let may_go = |old: &Delivery| old.route == delivery.route && Some(old.episode) != lasting;
        let mut places = (0..self.deliveries.len()).rev().filter(|&it| may_go(&self.deliveries[it].0));
        if let Some(oldest) = places.nth(REMEMBERED) {
            self.deliveries.remove(oldest);
        }
    }

    pub fn delivery(&self, route: Token, episode: Token) -> Option<(DeliveryOutcome, Stamp)> {
        let found = self.deliveries.iter().find(|(it, _)| (it.route, it.episode) == (route, episode));
        found.map(|(delivery, at)| (delivery.outcome, *at))
    }

    pub fn last_delivery(&self, route: Token) -> Option<&Delivery> {
        self.deliveries.iter().map(|(delivery, _)| delivery).rfind(|delivery| delivery.route == route)
    }

    pub fn is_acknowledged(&self, episode: Token) -> bool {
        self.acknowledged == Some(episode)
    }

    pub fn is_seen(&self, episode: Token) -> bool {
        self.is_acknowledged(episode) || self.visited == Some(episode)
    }

    /// One line for each route whose latest alert did not arrive.
    pub fn failed_deliveries(&self) -> impl Iterator<Item = String> {
        let all = self.deliveries.iter().map(|(delivery, _)| delivery);
        all.filter(|it| self.last_delivery(it.route) == Some(it)).filter_map(|delivery| {
            let DeliveryOutcome::Failed { cause, attempt, retry_in } = delivery.outcome else { return None };
            let end = if retry_in.is_none() { ", and was given up" } else { "" };
            Some(format!("delivery to {} failed {} ({cause}){end}", delivery.sink, times(attempt)))
        })
    }
}
