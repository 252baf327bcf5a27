// What a tab remembers.

export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const TAB = "likewise-tab";

/** Outlives a reload. It is stored only between pages, because a duplicated tab copies the storage. */
export const tabId = (() => {
  try {
    const id = sessionStorage.getItem(TAB) ?? newId();
    sessionStorage.removeItem(TAB);
    addEventListener("pagehide", () => sessionStorage.setItem(TAB, id));
    return id;
  } catch {
    return newId();
  }
})();

/** A list that outlives a reload of this tab, where the browser allows that. */
export function storedList(name) {
  const key = `${name}:${tabId}`;
  let list = [];
  try {
    list = JSON.parse(sessionStorage.getItem(key)) ?? [];
  } catch {
    // Undo then reaches back to the last reload only.
  }
  return {
    read: () => [...list],
    write(values) {
      list = values;
      try {
        sessionStorage.setItem(key, JSON.stringify(list));
      } catch {
        // As above.
      }
    },
  };
}
