// Asking the arena, and the secrets of the games that this browser started.

import { base } from "../game/dom.js";
import { SILENT, send } from "../send.js";

const key = (id) => `plylab-seat:${base}/${id}`;

/** Throws an Error whose message can be shown, with the response's `status` if there was one. */
export async function ask(path, body) {
  const response = await send(path, body, AbortSignal.timeout(30000));
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw Object.assign(new Error(answer?.error ?? SILENT), { status: response?.status });
}

export function secretOf(id) {
  try {
    return localStorage.getItem(key(id));
  } catch {
    return null;
  }
}

export const keepSecret = (id, secret) => localStorage.setItem(key(id), secret);

export function canKeepSecrets() {
  try {
    keepSecret("trial", "x".repeat(64));
    localStorage.removeItem(key("trial"));
    return true;
  } catch {
    return false;
  }
}
