// A field's value as the text of a form control, and back.

import { capitalised } from "./format.js";
import { plan } from "./plan.js";

export const isList = ({ kind }) => kind === "list" || kind === "ids";
export const isMultiline = (field) => field.kind === "text" || isList(field);
export const editableFields = () => plan.fields.filter((field) => field.editable);

export function optionsOf({ choices }) {
  return choices.map((name) => [name, capitalised(name.replaceAll("-", " "))]);
}

/** A control has only one kind of line end, or none. That alone must not count as an edit. */
export function toText(field, value) {
  const text = isList(field) && value ? value.join("\n") : String(value || "");
  return text.replace(/\r\n?|\n/g, isMultiline(field) ? "\n" : " ");
}

export function fromText(field, text) {
  if (isList(field)) return text.split("\n").flatMap((line) => line.trim() || []);
  return field.kind === "number" ? Number(text) : text;
}
