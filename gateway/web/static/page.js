"use strict";

const REFRESH_MS = 5000;

// Only the live parts are replaced, so that a half-typed token and the scroll positions stay.
async function refresh() {
  let answered = false;
  try {
    const response = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      if (next && !next.isEqualNode(part)) {
        part.className = next.className;
        part.replaceChildren(...next.childNodes);
      }
    }
    answered = response.ok;
  } catch {
    // The notice below says so.
  }
  document.getElementById("offline").hidden = answered;
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

async function command(event) {
  event.preventDefault();
  const form = event.target;
  const output = form.querySelector("output");
  try {
    const response = await fetch("valve", {
      method: "POST",
      headers: { Authorization: `Bearer ${form.elements.token.value.trim()}` },
      body: JSON.stringify({ action: event.submitter.value, minutes: form.elements.minutes.valueAsNumber }),
    });
    output.textContent = response.ok ? "Sent." : (await response.json()).error;
  } catch {
    output.textContent = "The command could not be sent.";
  }
  await refresh();
}

document.getElementById("command")?.addEventListener("submit", command);
setTimeout(keepFresh, REFRESH_MS);
