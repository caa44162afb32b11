const KEPT_END_LENGTH = 10;

/** A name on one line. Long ones mostly differ at the end, so what does not fit is cut from the middle. */
export function Name({ children: name }: { children: string }) {
  const characters = [...name];
  if (characters.length <= 2 * KEPT_END_LENGTH) return <span class="clipped">{name}</span>;
  return (
    <span class="name-line" title={name}>
      <span class="clipped">{characters.slice(0, -KEPT_END_LENGTH).join("")}</span>
      {characters.slice(-KEPT_END_LENGTH).join("")}
    </span>
  );
}
