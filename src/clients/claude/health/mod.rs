//! Reads the client's settings for `doctor`.

mod hooks;
mod layers;
mod registration;
mod version;

use std::path::Path;

use super::settings::{CONTENT_SWITCHES, ENDPOINT, OWNERSHIP_VARIABLE};
use crate::clients::setup::Setup;
use crate::core::record::Event;
use layers::Layers;

pub fn inspect(project: &Path) -> Setup {
    let (layers, unreadable) = Layers::read(project);
    let written = layers.all.iter().filter_map(|layer| layer.value["env"].as_object()).flatten();
    let mut setup = Setup {
        diagnoses: [version::examine(&layers), unreadable, registration::examine(&layers)]
            .into_iter()
            .flatten()
            .collect(),
        hooks: hooks::registered(&layers),
        variables: written.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect(),
        hears_starts: layers.hears(Event::SessionStart),
        ..Setup::default()
    };
    let is_on =
        |name: &&str| setup.variable(name).is_some_and(|value| !["", "0", "false"].iter().any(|off| value == *off));
    setup.content_switches = CONTENT_SWITCHES.into_iter().filter(is_on).collect();
    setup.has_our_exporter = setup.own_variable(OWNERSHIP_VARIABLE).is_some();
    setup.export_endpoint = setup.variable(ENDPOINT).map(|it| it.to_string_lossy().into_owned());
    setup
}
