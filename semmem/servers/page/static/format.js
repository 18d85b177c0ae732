// Numbers and times as the page writes them. Times are UTC, as in the store.

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const day = (time) => time.slice(0, 10);
export const minute = (time) => time.slice(0, 16).replace("T", " ");
export const dollars = (cost) => (cost == null ? "unknown" : `$${cost.toFixed(4)}`);
export const sourceName = ({ title, source }) => title || source.replace(/^(\/|[A-Z]:\\).*[/\\]/, "");
