// Numbers and times as the page writes them. Times are UTC, as in the store.

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const day = (time) => time.slice(0, 10);
export const minute = (time) => time.slice(0, 16).replace("T", " ");
export const bytes = (size) => (size < 1e6 ? `${Math.round(size / 1e3)} kB` : `${number(Math.round(size / 1e5) / 10)} MB`);
export const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}.`;
// "1 row(s)" and "2 row(s)" as a person writes them.
export const inflected = (words) => words.replace(/\b(\d+)( [a-z ]+)\(s\)/g, (_, size, noun) => `${size}${noun}${size === "1" ? "" : "s"}`);
export const folderName = (path) => path.split(/[/\\]/).pop() || path;
export const sourceName = ({ title, source }) => title || source.replace(/^(\/|[A-Z]:\\).*[/\\]/, "");
