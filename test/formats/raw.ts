// A database's own rows and documents as JSON, read and written with its driver and none of the package's code.
import { FieldValue, Timestamp } from 'firebase-admin/firestore';

const GROUPS = ['hindsightRecords', 'hindsightPartitions', 'hindsightShelves'];
const TABLES = ['records', 'tags', 'departures'];

function encoded(value) {
  if (value instanceof Timestamp) return { $time: value.toMillis() };
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString('base64') };
  return value?.toArray ? { $vector: value.toArray() } : Array.isArray(value) ? value.map(encoded) : value;
}

function decoded(value) {
  if (value?.$time) return Timestamp.fromMillis(value.$time);
  if (value?.$bytes !== undefined) return Buffer.from(value.$bytes, 'base64');
  return value?.$vector ? FieldValue.vector(value.$vector) : Array.isArray(value) ? value.map(decoded) : value;
}

const mapValues = (fields, change) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, change(value)]));

export async function dumpFirestore(firestore) {
  const groups = await Promise.all(GROUPS.map((name) => firestore.collectionGroup(name).get()));
  return groups.flatMap(({ docs }) => docs.map((doc) => [doc.ref.path, mapValues(doc.data(), encoded)]));
}

export async function loadFirestore(firestore, documents) {
  for (let from = 0; from < documents.length; from += 400) {
    const batch = firestore.batch();
    for (const [path, data] of documents.slice(from, from + 400))
      batch.set(firestore.doc(path), mapValues(data, decoded));
    await batch.commit();
  }
}

/** `sql` made the schema "hindsight". */
export async function dumpPostgres(pool, sql) {
  const rowsOf = async (table) =>
    (await pool.query(`SELECT json_agg(t) AS rows FROM hindsight.${table} t`)).rows[0].rows ?? [];
  return { sql, tables: await Promise.all(TABLES.map(async (table) => [table, await rowsOf(table)])) };
}

export async function loadPostgres(pool, schema, { sql, tables }) {
  await pool.query(sql.replace(/(["'])hindsight\1/g, `$1${schema}$1`));
  for (const [table, rows] of tables) {
    const name = `${schema}.${table}`;
    await pool.query(`INSERT INTO ${name} SELECT * FROM json_populate_recordset(NULL::${name}, $1)`, [
      JSON.stringify(rows),
    ]);
  }
}
