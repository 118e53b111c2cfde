// A solution as CSV that a spreadsheet opens without running or converting any name.

const BYTE_ORDER_MARK = "\ufeff"; // Without it Excel does not read UTF-8.
const ROWS_PER_CHUNK = 50_000;
const FORMULA_OR_NUMBER = /^\P{L}|^(true|false)$/iu;
const DATE = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d/i;
// Where the list separator is a semicolon, a spreadsheet may start a cell inside our quotes.
const INNER_FORMULA = /[;\t\r\n](?=[ "]*[=+\-@])/g;

/** @param {Name | null} name */
function formatCell(name) {
  if (typeof name !== "string") {
    return name ?? "";
  }
  const mark = FORMULA_OR_NUMBER.test(name) || DATE.test(name) ? "'" : "";
  return `"${mark}${name.replace(INNER_FORMULA, "$&'").replaceAll('"', '""')}"`;
}

/**
 * One row for each state, or for each period and state under a finite horizon.
 * @param {Solution} solution
 */
export async function formatSolutionCsv(solution) {
  const { policy, value, gain, policy_by_period: byPeriod, value_by_period } = solution.result;
  const [policies, values] = [byPeriod ?? [policy], value_by_period ?? [value]];
  const titles = `${byPeriod ? "period," : ""}state,action,value${gain ? ",gain" : ""}\r\n`;
  const parts = [new Blob([BYTE_ORDER_MARK, titles])];
  let rows = "";
  for (let row = 0; row < policies.length * solution.length; row++) {
    const [period, state] = [Math.floor(row / solution.length), row % solution.length];
    rows += `${byPeriod ? `${period},` : ""}${formatCell(solution.getStateName(state))},`;
    rows += `${formatCell(policies[period][state])},${values[period][state]}`;
    rows += gain ? `,${gain[state]}\r\n` : "\r\n";
    if ((row + 1) % ROWS_PER_CHUNK === 0) {
      parts.push(new Blob([rows]));
      rows = "";
      await new Promise((resume) => setTimeout(resume)); // Lets the page answer the user.
    }
  }
  return new Blob([...parts, rows], { type: "text/csv" });
}
