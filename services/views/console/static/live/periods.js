// The stretch of time that a page shows. It ends at the newest record, so old tracks show as well as live ones.

import { choice } from "../page/parts.js";

/** @type {[string, string][]} */
const LENGTHS = [
  ["1 d", "Day"],
  ["3 d", "3 days"],
  ["7 d", "Week"],
  ["30 d", "Month"],
  ["365 d", "Year"],
  ["", "All"],
];

export const aheadMinutes = () => -new Date().getTimezoneOffset();
/** @param {Abilities} abilities */
export const usualLength = ({ kinds }) => (kinds.includes("behaviour") ? "7 d" : "365 d");
/** @param {string} chosen @param {(length: string) => void} choose */
export const lengthChoice = (chosen, choose) => choice("Period", LENGTHS, chosen, choose);
