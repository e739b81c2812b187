/** Applies the `since`, `sort` and `direction` parameters that the lists of posts share. */
export function listed(posts, { since, sort, direction }, defaultDirection) {
  const time = (post) => Date.parse(sort === 'updated' ? post.updatedAt : post.createdAt);
  const sign = (direction ?? defaultDirection) === 'asc' ? 1 : -1;
  return posts
    .filter(({ updatedAt }) => !since || Date.parse(updatedAt) >= Date.parse(since))
    .sort((a, b) => sign * (time(a) - time(b)));
}

export function inState(items, { state = 'open' }) {
  return items.filter((item) => !item.removed && (state === 'all' || item.state === state));
}
