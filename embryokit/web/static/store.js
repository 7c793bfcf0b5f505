// Keeps the results in this browser. Pictures are too large for localStorage.

const TABLE = "embryos";
const otherTabs = new BroadcastChannel("embryokit");
const opened = new Promise((resolve, reject) => {
  const request = indexedDB.open("embryokit");
  request.onupgradeneeded = () => request.result.createObjectStore(TABLE, { keyPath: "key" });
  request.onsuccess = () => resolve(request.result);
  request.onerror = reject;
});

async function transact(mode, work) {
  const transaction = (await opened).transaction(TABLE, mode);
  const request = work(transaction.objectStore(TABLE));
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
  return request?.result;
}

export const load = () => transact("readonly", (table) => table.getAll());

export async function save(added, removed) {
  await transact("readwrite", (table) => {
    for (const { key } of removed) table.delete(key);
    for (const embryo of added) table.put(embryo);
  });
  otherTabs.postMessage([added, removed.map(({ key }) => ({ key }))]);
}

export function onSavedElsewhere(listener) {
  otherTabs.onmessage = ({ data }) => listener(...data);
}
