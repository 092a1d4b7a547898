// How the states of clusters and operations look.
import { h } from "../lib/dom.js";
import { date, relative, secondsBetween, words } from "../lib/format.js";
import { badge } from "./surfaces.js";

const DAY = 86400;
const OPERATION_TONES = {
  running: "busy",
  paused: "warn",
  "awaiting-approval": "warn",
  succeeded: "good",
  failed: "bad",
};
const PHASE_TONES = {
  ready: "good",
  degraded: "warn",
  failed: "bad",
  unreachable: "bad",
  "site-offline": "bad",
};
const HEALTH_TONES = { healthy: "good", warning: "warn", error: "bad", critical: "bad" };

export const operationTone = ({ state }) => OPERATION_TONES[state] ?? "plain";
export const operationBadge = (operation) =>
  badge(words(operation.state), operationTone(operation));
export const phaseBadge = ({ phase }) => badge(words(phase), PHASE_TONES[phase] ?? "busy");
export const alarmTone = (severity) => HEALTH_TONES[severity] ?? "plain";
export const toned = (tone, ...content) => h("span.toned", { "data-tone": tone }, content);

export function healthText({ health }) {
  const tone = health.stale && health.result === "healthy" ? "warn" : alarmTone(health.result);
  return toned(tone, words(health.result), health.stale && " (stale)");
}

export function needsAttention({ phase, health }) {
  return [PHASE_TONES[phase], HEALTH_TONES[health.result]].some(
    (tone) => tone === "warn" || tone === "bad",
  );
}

export function supportText({ endOfSupport: end }) {
  if (!end) return null;
  if (end.ended) return toned("bad", `Ended ${date(end.date)}`);
  return toned(secondsBetween(end.date) > -60 * DAY ? "warn" : "plain", `Until ${date(end.date)}`);
}

export function backupText({ health, cloud }) {
  const snapshot = health.lastVerifiedSnapshot;
  return snapshot ? relative(snapshot.takenAt) : h("span.muted", cloud ? "Hosted" : "None");
}
