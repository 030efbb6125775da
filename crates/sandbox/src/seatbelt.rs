//! Confines an agent on macOS, by building a Seatbelt profile for `sandbox-exec`. In a profile, the
//! last rule that matches wins.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
};

use crate::plan::{LaunchPlan, SandboxRestrictions};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const BASE_PROFILE: &str = include_str!("seatbelt.sb");
/// A folder that must be denied explicitly, because it is inside the readable `/System` and holds
/// every user's files under a second path.
const DATA_VOLUME: &str = "/System/Volumes/Data";

#[cfg(not(target_os = "linux"))]
pub(crate) fn probe() -> Result<crate::SandboxMechanism, String> {
    let works = Command::new(SANDBOX_EXEC)
        .args(["-p", "(version 1)(allow default)", "/usr/bin/true"])
        .output();
    match works {
        Ok(output) if output.status.success() => Ok(crate::SandboxMechanism::Seatbelt),
        _ => Err(format!(
            "{SANDBOX_EXEC} does not run. Start modelrunner outside any other sandbox."
        )),
    }
}

pub(crate) fn command(plan: &LaunchPlan, restrictions: &SandboxRestrictions) -> Command {
    let mut command = Command::new(SANDBOX_EXEC);
    command
        .arg("-p")
        .arg(profile(restrictions, xcode().as_deref()))
        .arg(&plan.program)
        .args(&plan.args);
    command
}

/// Returns the folder of the selected Xcode. It must be readable, because `/usr/bin/git`, `cc` and
/// `python3` are only stubs that start the programs in it.
fn xcode() -> Option<PathBuf> {
    let chosen = Command::new("/usr/bin/xcode-select").arg("--print-path").output().ok()?;
    let folder = Path::new(str::from_utf8(&chosen.stdout).ok()?.trim()).canonicalize().ok()?;
    Some(bundle_of(&folder).to_owned())
}

/// Returns the `.app` bundle that contains `folder`, or else `folder` itself. Xcode's tools load
/// frameworks from elsewhere in the bundle.
fn bundle_of(folder: &Path) -> &Path {
    folder
        .ancestors()
        .find(|part| part.extension().is_some_and(|end| end == "app"))
        .unwrap_or(folder)
}

fn profile(restrictions: &SandboxRestrictions, xcode: Option<&Path>) -> String {
    let filtered = |action: &str, filter: &str, path: &Path| {
        let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        format!("({action} ({filter} \"{path}\"))\n")
    };
    let rule = |action: &str, path: &Path| filtered(action, "subpath", path);
    let readable = || restrictions.read.iter().map(PathBuf::as_path).chain(xcode);
    let hidden = restrictions.hidden.iter().map(|hidden| hidden.path.as_path());
    let writable = [&restrictions.workspace, &restrictions.temp];

    let mut profile = BASE_PROFILE.to_owned();
    profile.extend(readable().map(|path| rule("allow file-read*", path)));
    profile.extend(
        hidden.chain([Path::new(DATA_VOLUME)]).map(|path| rule("deny file-read-data", path)),
    );
    // Programs open each folder above their own, to find its path or a project's root. These rules
    // reveal the names in those folders, but not the contents of any file.
    let own = restrictions.programs.iter().chain(writable).map(PathBuf::as_path);
    let above: BTreeSet<&Path> =
        readable().chain(own).flat_map(|path| path.ancestors().skip(1)).collect();
    profile.extend(above.iter().map(|path| filtered("allow file-read-data", "literal", path)));
    profile.extend(
        restrictions.programs.iter().map(|path| rule("allow file-read-data file-read*", path)),
    );
    profile.extend(writable.map(|path| rule("allow file-read-data file-read* file-write*", path)));
    profile
        + &format!("(allow network-outbound (remote tcp \"localhost:{}\"))\n", restrictions.gateway)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ResourceLimits, SandboxMechanism, view::HiddenPath};

    #[test]
    fn hidden_paths_follow_readable_ones_and_names_cannot_add_rules() {
        let restrictions = SandboxRestrictions {
            mechanism: SandboxMechanism::Seatbelt,
            read: vec![r#"/a "))(allow default)"#.into()],
            hidden: vec![HiddenPath { path: "/a/.env".into(), is_dir: false, is_unlisted: false }],
            programs: Vec::new(),
            workspace: "/run/w".into(),
            temp: "/t".into(),
            gateway: 4000,
            bounds: ResourceLimits { processes: 1, memory_bytes: 1, file_bytes: 1 },
        };
        let xcode = bundle_of(Path::new("/Apps/Xcode_26.app/Contents/Developer"));
        let profile = profile(&restrictions, Some(xcode));
        assert_eq!(
            profile.strip_prefix(BASE_PROFILE).unwrap().lines().collect::<Vec<_>>(),
            [
                r#"(allow file-read* (subpath "/a \"))(allow default)"))"#,
                r#"(allow file-read* (subpath "/Apps/Xcode_26.app"))"#,
                r#"(deny file-read-data (subpath "/a/.env"))"#,
                r#"(deny file-read-data (subpath "/System/Volumes/Data"))"#,
                r#"(allow file-read-data (literal "/"))"#,
                r#"(allow file-read-data (literal "/Apps"))"#,
                r#"(allow file-read-data (literal "/run"))"#,
                r#"(allow file-read-data file-read* file-write* (subpath "/run/w"))"#,
                r#"(allow file-read-data file-read* file-write* (subpath "/t"))"#,
                r#"(allow network-outbound (remote tcp "localhost:4000"))"#,
            ]
        );
    }
}
