const TAKE_OVER = "take over";

/** Installs the offline copy. `hear` gets "ready" once it is whole, and "update" once a newer one waits. */
export async function keepOffline(hear: (state: string) => void): Promise<void> {
  const registration = await navigator.serviceWorker.register("service-worker.js", { updateViaCache: "none" });
  const tell = () => {
    if (registration.active) hear(registration.waiting ? "update" : "ready");
  };
  const follow = () => registration.installing?.addEventListener("statechange", tell);
  registration.addEventListener("updatefound", follow);
  follow();
  tell();
}

/** Reloads into the newer build. Resolves with false if another tab is still on this one. */
export async function update(): Promise<boolean> {
  const { waiting } = (await navigator.serviceWorker.getRegistration()) ?? {};
  if (!waiting) {
    location.reload();
    return true;
  }
  const { port1, port2 } = new MessageChannel();
  waiting.addEventListener("statechange", () => waiting.state === "activated" && location.reload());
  waiting.postMessage(TAKE_OVER, [port2]);
  return new Promise((resolve) => (port1.onmessage = (event) => resolve(event.data as boolean)));
}

/** Whether the browser promises not to clear the site's storage by itself. */
export async function askToPersist(): Promise<boolean> {
  return (await navigator.storage.persisted()) || navigator.storage.persist();
}
