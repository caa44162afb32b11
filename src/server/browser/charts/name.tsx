const KEPT_END_LENGTH = 10;

/** A name on one line. Long ones mostly differ at the end, so what does not fit is cut from the middle. */
export function Name({ children: name }: { children: string }) {
  const characters = [...name];
  if (characters.length <= KEPT_END_LENGTH) return <span class="clipped">{name}</span>;
  const cut = characters.length - Math.min(KEPT_END_LENGTH, Math.floor(characters.length / 3));
  return (
    <span class="name-line" title={name}>
      <span class="clipped">{characters.slice(0, cut).join("")}</span>
      {characters.slice(cut).join("")}
    </span>
  );
}
