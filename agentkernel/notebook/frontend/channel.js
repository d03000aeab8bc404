// Asking the kernel, whose end of this is widget/channel.py.

/**
 * If a widget's script takes over 2 s to load, as on a busy machine, anywidget still draws it, but rejects
 * every message from the kernel ever after. This hands the messages straight to the class beneath anywidget's.
 */
export async function restoreMessaging(model) {
  let whole; // `model` is a proxy, and only an event gives away what it stands for
  model.on("change:_probe", (changed) => (whole = changed));
  model.set("_probe", Math.random());
  if (!whole?._handle_comm_msg || !whole.comm) return;
  try {
    await whole._handle_comm_msg({ content: { data: {} } });
  } catch {
    const beneath = Object.getPrototypeOf(Object.getPrototypeOf(whole));
    whole.comm.on_msg(beneath._handle_comm_msg.bind(whole));
    whole.comm.send({ method: "request_state" });
  }
}

/** Gives ask(question, details), which promises the answer. News that nobody asked for goes to `onnews`. */
export function asker(model, onnews) {
  const waiting = new Map();
  model.on("msg:custom", ({ news, ticket, result, error }) => {
    if (news) onnews?.(news);
    else if (error === undefined) waiting.get(ticket)?.resolve(result);
    else waiting.get(ticket)?.reject(new Error(error));
    waiting.delete(ticket);
  });
  return (question, details = {}) =>
    new Promise((resolve, reject) => {
      const ticket = Math.random().toString(36).slice(2); // several views can share one model
      waiting.set(ticket, { resolve, reject });
      model.send({ ask: question, ticket, with: details });
    });
}
