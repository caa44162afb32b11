import type { ComponentChildren } from "preact";
import type { Table } from "../data.js";

interface FigureTableProps {
  readonly table: Table;
  /** What a row's first cell shows, if more than its name. */
  readonly heading?: (name: string) => ComponentChildren;
}

/** Its header and its first column stay in sight while the rest scrolls. */
export function FigureTable({ table: [header = [], ...rows], heading = (name) => name }: FigureTableProps) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the table scrolls, so the keyboard must reach it
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map((cell) => (
              <th key={cell} scope="col">
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([name = "", ...cells]) => (
            <tr key={name}>
              <th scope="row">{heading(name)}</th>
              {cells.map((cell, index) => (
                <td key={index}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
