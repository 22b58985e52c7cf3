"use strict";

const REFRESH_MS = 5000;
const PATIENCE_MS = 10000; // a gateway that hangs neither answers nor refuses
let answeredAt = Date.now();

// Changes only what differs, so that the focus, a selection and an unfolded list stay as they are.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || !(old instanceof Element)) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, news] = [[...old.childNodes], [...fresh.childNodes]];
  olds.forEach((child, at) => (at < news.length ? update(child, news[at]) : child.remove()));
  old.append(...news.slice(olds.length));
}

function showStale(isStale) {
  document.getElementById("offline").hidden = !isStale;
  document.body.classList.toggle("stale", isStale);
  document.title = isStale ? "Out of date · Fieldcast" : document.getElementById("status").dataset.title;
}

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const focused = document.activeElement;
    for (const part of document.querySelectorAll("[data-live]")) update(part, fresh.getElementById(part.id));
    if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
    answeredAt = Date.now();
    showStale(false);
  } catch {
    showStale(true);
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

async function command({ target: button }) {
  const { form } = button;
  const output = form.querySelector("output");
  if (button.value === "open" && !form.reportValidity()) return;
  output.textContent = "Sending…";
  try {
    const response = await fetch("valve", {
      method: "POST",
      headers: { Authorization: `Bearer ${form.elements.token.value.trim()}` },
      body: JSON.stringify({ action: button.value, minutes: form.elements.minutes.valueAsNumber }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    output.textContent = response.ok ? "The gateway has the order." : (await response.json()).error;
  } catch {
    output.textContent = "The gateway did not answer, so the order may not have arrived.";
  }
  await refresh();
}

// The form has no submit button, so Enter in a field moves nothing.
for (const button of document.querySelectorAll("#command button")) button.addEventListener("click", command);
// A phone that wakes still shows the page from when it fell asleep.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  if (Date.now() - answeredAt > REFRESH_MS + PATIENCE_MS) showStale(true);
  refresh();
});
setTimeout(keepFresh, REFRESH_MS);
