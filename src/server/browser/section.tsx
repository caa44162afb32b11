import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface SectionProps {
  readonly title: string;
  /** The pool that the section is narrowed to. */
  readonly about?: string | undefined;
  readonly tools?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Section({ title, about, tools, children }: SectionProps) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>
          {title} {about !== undefined && <span class="muted">of {about}</span>}
        </h2>
        {tools}
      </header>
      {children}
    </section>
  );
}
