/** Resolves after one turn of the event loop. A timer would be clamped, and throttled in a hidden tab. */
export function nextTurn(): Promise<void> {
  channel ??= openChannel();
  channel.port2.postMessage(null);
  return new Promise((resolve) => waiting.push(resolve));
}

const waiting: (() => void)[] = [];
// Opened on first use, since an open port would keep alive a server-side renderer that only imports the library.
let channel: MessageChannel | undefined;

function openChannel(): MessageChannel {
  const opened = new MessageChannel();
  opened.port1.onmessage = () => waiting.shift()?.();
  return opened;
}
