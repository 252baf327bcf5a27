// What a page remembers.

/** A list that outlives a reload of this tab, where the browser allows that. */
export function storedList(key) {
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
