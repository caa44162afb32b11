import { ambiguousMark, type Mark, NUMBER, ungroup } from "../../src/model/numerals.js";
import { InputError } from "../../src/model/problems.js";

const PLAIN = new RegExp(`^[+-]?${NUMBER}$`, "i");

/** Reads the numbers of one file, whose decimal mark may be a point or a comma. */
export class NumberReader {
  private readonly decimalMarksSeen = new Set<Mark>();
  private readonly firstAmbiguous = new Map<Mark, { readonly text: string; readonly line: number }>();

  /** `usual` is the decimal mark that goes with the file's separator. `grouping` is known to separate thousands. */
  constructor(
    private readonly usual: Mark,
    private readonly grouping?: Mark | undefined,
  ) {}

  /** `undefined` if the text is no number. */
  read(text: string, line: number): number | undefined {
    const ambiguous = ambiguousMark(text);
    if (ambiguous && ambiguous === this.grouping) return Number(text.replace(ambiguous, ""));
    if (ambiguous && !this.firstAmbiguous.has(ambiguous)) this.firstAmbiguous.set(ambiguous, { text, line });
    if (PLAIN.test(text)) {
      const mark = /[.,]/.exec(text)?.[0];
      if (mark && !ambiguous) this.decimalMarksSeen.add(mark as Mark);
      return Number(text.replace(",", "."));
    }
    const { separator, plain } = ungroup(text) ?? {};
    if (plain === undefined) return undefined;
    if (separator === "." || separator === ",") this.decimalMarksSeen.add(other(separator));
    return Number(plain);
  }

  /**
   * Call at the end of the file. Numbers like `1,234` were read as fractions; if the rest of the file has shown
   * their mark to separate thousands, this returns it, and the file must be read again. Throws if nothing settles it.
   */
  resolveAmbiguity(file: string): Mark | undefined {
    for (const [mark, { text, line }] of this.firstAmbiguous) {
      const contradicted = this.decimalMarksSeen.has(other(mark));
      if (contradicted && !this.decimalMarksSeen.has(mark)) return mark;
      if (!contradicted && (this.decimalMarksSeen.has(mark) || mark === this.usual)) continue;
      const [whole, fraction] = [text.replace(mark, ""), `${text}0`];
      throw new InputError(
        `${file}:${line}: "${text}" is ambiguous; write ${whole} if it is that, or ${fraction} if it is a fraction`,
      );
    }
    return undefined;
  }
}

function other(mark: Mark): Mark {
  return mark === "." ? "," : ".";
}
