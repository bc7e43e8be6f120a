// A reporter for Vitest. The project's settings can send the report of a built-in one elsewhere.
import { writeFileSync } from "node:fs";

/**
 * @param {any} task a file, a suite or a test
 * @param {string} suite
 * @param {string[]} titles
 * @returns {object[]}
 */
function eventsOf(task, suite, titles) {
  const name = titles.join(" ");
  const errors = task.result?.errors ?? [];
  const message = errors.map((/** @type {any} */ error) => error.stack ?? error.message).join("\n");
  if (task.tasks) {
    const inner = task.tasks.flatMap((/** @type {any} */ child) => eventsOf(child, suite, [...titles, child.name]));
    return errors.length > 0 ? [...inner, { status: "failed", suite, message }] : inner;
  }
  // A test that is marked as failing passes when it fails.
  const hasPassed = task.result?.state === "pass" && !task.fails;
  return [{ status: task.result?.state === "fail" ? "failed" : hasPassed ? "passed" : "skipped", suite, name, message }];
}

export default class Reporter {
  /** Vitest calls this up to version 3. @param {any[]} files */
  onFinished(files = []) {
    const events = [...files.flatMap((file) => eventsOf(file, file.filepath, [])), { status: "run_ended" }];
    writeFileSync(process.env.DONEWATCH_REPORT ?? "", events.map((event) => JSON.stringify(event)).join("\n"));
  }

  /** @param {any[]} modules */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
