// Numbers and times in words.

const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = new Intl.NumberFormat("en").format;
export const dateAndTime = (time) => (Number.isNaN(Date.parse(time)) ? time : DATE_AND_TIME.format(new Date(time)));
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** Rounded down, so that only finished work reads as 100. */
export const percent = (part, whole) => (whole ? Math.floor((100 * part) / whole) : 0);
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);

export const listed = (names, most = 5) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
export const dollars = (amount) => (amount === undefined ? "" : `$${amount.toFixed(2)}`);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)}d`;
  if (hours) return minutes % 60 && hours < 10 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  return minutes ? `${minutes}m` : `${Math.ceil(seconds)}s`;
}

export const secondsLeft = (claim) => (Date.parse(claim.expiresAt) - Date.now()) / 1000;
export const timeLeft = (claim) => (secondsLeft(claim) > 0 ? `${duration(secondsLeft(claim))} left` : "lease over");

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Number.isNaN(seconds)) return time;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}
