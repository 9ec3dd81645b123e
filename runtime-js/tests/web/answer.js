// Evaluates an expression, in Node or in a sandbox, to text that shows its value or its error.

export async function answer(expression) {
  const show = (_, value) => {
    if (typeof value === "bigint") return `${value}n`;
    if (value === undefined || (typeof value === "number" && !Number.isFinite(value))) return `${value}`;
    return value instanceof Uint8Array ? [...value] : value;
  };
  try {
    // biome-ignore lint/security/noGlobalEval: the expressions are the test's own
    return JSON.stringify(await eval(`var b, c, d, e, h, o, p, u, v; ${expression}`), show);
  } catch (error) {
    return `throws ${error.name} ${error.code ?? ""}`.trim();
  }
}
