// Asking the kernel, whose end of this is channel.py.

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
