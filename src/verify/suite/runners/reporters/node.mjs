// A reporter for `node --test`. Its JUnit reporter loses the failure of a hook, and of a test that has subtests.
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

/**
 * @param {string | undefined} file
 * @returns {boolean}
 */
function isInAnotherCheckout(file) {
  const folder = file ? dirname(file) : "";
  return folder.startsWith(`${process.cwd()}/`) && (existsSync(join(folder, ".git")) || isInAnotherCheckout(folder));
}

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  /** @param {object} event */
  const line = (event) => `${JSON.stringify(event)}\n`;
  for await (const { type, data } of events) {
    // Not every version of Node tells a test's file, so all are in one suite.
    const suite = isInAnotherCheckout(data?.file) ? relative(".", data.file) : "node";
    const isAFile = data?.nesting === 0 && resolve(data.name ?? "") === data.file;
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:dequeue" && data.nesting === 0 && !isAFile) yield line({ status: "began", suite, name: data.name });
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const message = String(error?.cause?.stack ?? error?.cause ?? error?.message ?? "");
    const name = [...titles.slice(0, data.nesting), data.name].join(" ");
    if (isAFile) {
      if (error) yield line({ status: "failed", suite, message: `${relative(".", data.name)}: ${message}` });
    } else if (data.skip !== undefined || data.todo !== undefined) {
      yield line({ status: "skipped", suite, name });
    } else if (data.details?.type !== "suite" || (error && error.failureType !== "subtestsFailed")) {
      yield line({ status: error ? "failed" : "passed", suite, name, message });
    }
  }
  yield line({ status: "run_ended" });
}
