import { strToU8, zipSync } from 'fflate';

/** `xml` is a cell's content as a workbook holds it, such as a formula with its value. */
export type Cell = string | number | boolean | null | { xml: string; type?: string; format?: keyof typeof STYLES };

const STYLES = { date: 1, percent: 2, ownPercent: 3, money: 4 };
const FORMATS =
  '<numFmts><numFmt numFmtId="164" formatCode="0.0%"/><numFmt numFmtId="165" formatCode="#,##0 &quot;%&quot;"/></numFmts>' +
  `<cellXfs>${[0, 22, 10, 164, 165].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs>`;
const RELATION = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

export function formatted(value: number, format: keyof typeof STYLES): Cell {
  return { xml: `<v>${value}</v>`, format };
}

function cellXml(cell: Cell, place: string): string {
  if (cell === null) return '';
  if (typeof cell === 'number') return `<c r="${place}"><v>${cell}</v></c>`;
  if (typeof cell === 'boolean') return `<c r="${place}" t="b"><v>${Number(cell)}</v></c>`;
  if (typeof cell === 'object') {
    return `<c r="${place}" s="${cell.format ? STYLES[cell.format] : 0}" t="${cell.type ?? 'n'}">${cell.xml}</c>`;
  }
  const text = cell.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return `<c r="${place}" t="inlineStr"><is><t>${text}</t></is></c>`;
}

function rowsXml(rows: Cell[][]): string {
  const cells = (row: Cell[], line: number) => row.map((cell, i) => cellXml(cell, String.fromCharCode(65 + i) + line));
  return rows.map((row, i) => `<row r="${i + 1}">${cells(row, i + 1).join('')}</row>`).join('');
}

/** An .xlsx file. A sheet is its rows, or their XML. */
export function workbook(sheets: Record<string, Cell[][] | string>, date1904 = '0'): Uint8Array {
  const names = Object.keys(sheets);
  const listed = names.map((name, i) => `<sheet name="${name}" sheetId="${i + 1}" r:id="s${i}"/>`);
  const related = names.map(
    (_, i) => `<Relationship Id="s${i}" Type="${RELATION}/worksheet" Target="worksheets/sheet${i}.xml"/>`,
  );
  const parts = {
    'xl/workbook.xml': `<workbook xmlns:r="${RELATION}"><workbookPr date1904="${date1904}"/><sheets>${listed.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${related.join('')}</Relationships>`,
    'xl/styles.xml': `<styleSheet>${FORMATS}</styleSheet>`,
  };
  for (const [i, rows] of Object.values(sheets).entries()) {
    const xml = typeof rows === 'string' ? rows : rowsXml(rows);
    parts[`xl/worksheets/sheet${i}.xml`] = `<worksheet><sheetData>${xml}</sheetData></worksheet>`;
  }
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])), { level: 1 });
}
