//! A short story in a scratch repository, told with the real hook and real checks. Only the client is played.

mod stage;

use anyhow::Result;
use serde_json::json;

use stage::Stage;

const CONTRACT: &str = r#"[[check]]
name = "every order is exported"
kind = "table"
path = "out/orders.csv"
columns = ["id", "total"]
rows = { same_as = "orders.jsonl" }

[[check]]
name = "no total is negative"
kind = "command"
run = "! grep -- ,- out/orders.csv"
"#;

const ORDERS: &str = "{\"id\":1,\"total\":9.5}\n{\"id\":2,\"total\":20}\n{\"id\":3,\"total\":4.25}\n";
const TWO_ROWS: &str = "id,total\n1,9.5\n2,20\n";

/// `tell` prints the narration; the commands print for themselves.
pub fn play(tell: &dyn Fn(&str)) -> Result<()> {
    let stage = Stage::build(tell, &[(".donewatch/export.toml", CONTRACT), ("orders.jsonl", ORDERS)])?;
    tell("A contract, .donewatch/export.toml, says what \"done\" means. You approve it once.");
    stage.show_file(".donewatch/export.toml")?;
    stage.show(&["allow"], 0)?;

    tell("One session is asked to export the orders. It writes two of the three, and says \"Done!\".");
    let export = stage.session("shop")?;
    export.prompt("Export the orders. done:export")?;
    stage.write("out/orders.csv", TWO_ROWS)?;
    export.stop()?;

    tell("Another has gone quiet: it waits for a permission.");
    let migration = stage.session("billing")?;
    migration.prompt("Migrate the database")?;
    migration.fire("PermissionRequest", json!({"tool_name": "Bash"}), "waiting")?;
    export.await_exit(1)?;
    stage.show(&["status"], 0)?;
    stage.show(&["verify", "export"], 1)?;

    tell("Told what is missing, the first session mends its work and stops again.");
    export.prompt("The last order is missing")?;
    stage.write("out/orders.csv", &format!("{TWO_ROWS}3,4.25\n"))?;
    export.stop()?;
    export.await_exit(0)?;
    stage.show(&["status"], 0)?;
    tell("That was all in a scratch folder. To watch your own sessions: donewatch install");
    Ok(())
}
