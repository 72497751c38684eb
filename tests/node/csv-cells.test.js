// Each cell keeps its meaning, and only rows of data become rows.

import { readCsv } from 'wasmtrain/table';

const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;

async function read(cells, name = 'x') {
  const { rows, doubts } = await readCsv(`${name},y\n${cells.map((cell) => `${quote(cell)},a\n`).join('')}`);
  expect(doubts).toBeUndefined();
  return rows.map((row) => row[name]);
}

const AMOUNTS = [1234567.5, -1107, 0, 25];

test.each(
  'en-US:USD en-GB:GBP en-CA:USD en-AU:AUD en-IN:INR en-ZA:ZAR de-DE:EUR de-CH:CHF fr-FR:EUR fr-CA:CAD nl-NL:EUR pt-BR:BRL es-MX:MXN es-PE:PEN sv-SE:SEK da-DK:DKK pl-PL:PLN cs-CZ:CZK hu-HU:HUF tr-TR:TRY ru-RU:RUB id-ID:IDR ms-MY:MYR ja-JP:JPY zh-CN:CNY he-IL:ILS ar-EG:EGP'.split(
    ' ',
  ),
)('reads money as %s writes it', async (pair) => {
  const [locale, currency] = pair.split(':');
  for (const style of [{}, { currencySign: 'accounting' }, { currencyDisplay: 'code' }]) {
    const format = new Intl.NumberFormat(locale, { style: 'currency', currency, minimumFractionDigits: 2, ...style });
    const cells = AMOUNTS.map(format.format);
    expect([cells, await read(cells)]).toEqual([cells, AMOUNTS]);
  }
});

const DAYS = Array.from({ length: 12 }, (_, month) => new Date(Date.UTC(2024, month, 13 + month)));

test.each('en-US en-GB de fr es pt-BR it nl sv da nb fi pl cs hu ro tr el ru uk id hi ja zh ko'.split(' '))(
  'reads dates as %s writes them',
  async (locale) => {
    for (const dateStyle of ['full', 'long', 'medium', 'short']) {
      const cells = DAYS.map(new Intl.DateTimeFormat(locale, { dateStyle, timeZone: 'UTC' }).format);
      // Such as 13.1.24, which may be a version.
      if (dateStyle === 'short' && /^\d\d\. ?\d\. ?\d\d\.?$/.test(cells[0])) continue;
      expect([cells, await read(cells)]).toEqual([cells, DAYS.map((day) => day.toJSON().slice(0, 10))]);
    }
  },
);

test.each([
  ['$ -   |$ 1.50|$ (2.00)|($3.00)|-$4.00', [0, 1.5, -2, -3, -4]],
  ['- €|1,50 €', [0, 1.5]],
  ['£10,100|£12,500', [10100, 12500]],
  ['Rp10.000|Rp25.500', [10000, 25500]],
  ['$3.459|$3.519', [3.459, 3.519]],
  ['Rs. 100|Rs. 250', [100, 250]],
  ['€5|6 EUR', [5, 6]],
  ['$950K|$1.2M|$3M|$500', [950e3, 1.2e6, 3e6, 500]],
  ['950|1.2K|15K', [950, 1200, 15000]],
  ['1 kg|2 kg|500 g|1 lb', [1, 2, 0.5, 0.45359237]],
  ['2 MB|3 MB|500 KB', [2, 3, 0.5]],
  ['20 °C|25 °C|212 °F', [20, 25, 100]],
  ['1 Jahr|2 Jahre|3 Jahre', [1, 2, 3]],
  ['850 sq ft|900 sq ft', [850, 900]],
  ['5 µg/m³|7 µg/m³', [5, 7]],
  ['12 км|14 км', [12, 14]],
  ['1|2|3|4|<NA>|\\N|(null)|#WERT!|k.A.', [1, 2, 3, 4, null, null, null, null, null]],
  ['1101|1138|1175|1212|12B', [1101, 1138, 1175, 1212, '12B']],
  ['1,5|2,5|3,5|4,5|etwa 6', [1.5, 2.5, 3.5, 4.5, 'etwa 6']],
  ['$1|$2|$3|$4|€5', [1, 2, 3, 4, '€5']],
  ['1.5|1.50|2.25', [1.5, 1.5, 2.25]],
  ['1.10|1.20|2.15', [1.1, 1.2, 2.15]],
  ['2024-01-13 10:10:00.5+0530', ['2024-01-13T10:10:00.5+05:30']],
  ['2024-01-13 10:10:00 UTC', ['2024-01-13T10:10:00Z']],
  ['13.01.2024, 10:10', ['2024-01-13T10:10']],
  ['January 13th, 2024 at 1:05 p.m.', ['2024-01-13T13:05']],
  ['Sat Jan 13 2024 10:10:00 GMT+0100 (Central European Standard Time)', ['2024-01-13T10:10:00+01:00']],
  ['Sat Jan 13 10:10:00 UTC 2024', ['2024-01-13T10:10:00Z']],
  ['13JAN2024', ['2024-01-13']],
  ['Jan 2024|März 2024|04/2024', ['2024-01', '2024-03', '2024-04']],
  ['13/1/50|13/1/68|13/1/05', ['1950-01-13', '1968-01-13', '2005-01-13']],
  ['13/1/24|13/1/31', ['2024-01-13', '2031-01-13']],
])('reads the cells %s', async (cells, values) => {
  expect(await read(cells.split('|'))).toEqual(values);
});

test.each([
  '2XL|3XL',
  '6M|12M|18M',
  '1A|2A|3A',
  '1st|2nd|3rd',
  'Q1|Q2|R3',
  'PEN001|PEN002',
  '12 Main St|14 Main St',
  'Nat|Nan Li',
  '3.9|3.10|3.11',
  '2.2|2.20|2.3',
  '1.2.10|1.3.11',
  '2011-12|2012-13|2013-14',
  '1 day|1 week|1 day|1 week|1 day|1 week',
  '$1|€2|£3',
])('leaves the cells %s as they are', async (cells) => {
  expect(await read(cells.split('|'))).toEqual(cells.split('|'));
});

test('no one is born in the future', async () => {
  const dates = await read(['1/13/99', '1/13/40', '1/13/10'], 'date_of_birth');
  expect(dates.map((date) => Date.parse(date) < Date.now())).toEqual([true, true, true]);
});

const SHOPS = 'shop,x,y\na,1,10\nb,2,20\nc,4,45\nd,3,15\ne,8,30\n';

test.each([
  'Gesamt,18,120',
  '合計,18,120',
  'All five shops,18,120',
  'Total,18,24',
  'TOTAL:,,120\nMean,3.6,24\nMedian,3,20\nMin,1,10\nMax,8,45\nCount,5,5\nStd dev,2.7,13.87',
  'Moyenne,3.6,24',
  ',3.6,24',
  ',,120',
  'Total,18,120\n\nQuelle: Statistisches Amt\nStand: 2024,,',
  '(5 rows)',
  '© Acme Ltd,,',
  'Figures are not yet final',
  '\nNotes,,\n1. Some shops, such as b, c and d, were shut',
])('leaves out %j under the data', async (lines) => {
  expect(await readCsv(`${SHOPS}${lines}\n`)).toEqual(await readCsv(SHOPS));
});

test.each([
  'shop,x\nTotal,7\na,1\nb,2\nc,4',
  'shop,x\na,1\nb,2\nNorth total,3\nc,4\nSouth total,4\nGrand total,7',
  'shop;x\na;1,00 €\nb;2,00 €\nc;4,00 €\nSumme;7,00 €',
])('leaves out the totals of %j', async (file) => {
  expect((await readCsv(file)).rows.map(({ x }) => x)).toEqual([1, 2, 4]);
});

test.each([
  ['shop,x,y\na,1,10\nb,2,20\nc,3,30', 3],
  ['x,y\n1,5\n2,6\n3,', 3],
  ['town,y\nUlm,\nLeeds,\nNew York City,', 3],
  ['x\ntrace\n1\n2', 3],
  [`${SHOPS}f,3.6,24`, 6],
  [`${SHOPS}Max,8,12`, 6],
  [`${SHOPS}Total Recall,5,9`, 6],
  [`${SHOPS}Alien: Covenant,5,9`, 6],
  [`${SHOPS},5,9`, 6],
  ['text,label\nhow do I pay,bill\nwhere is my card,card\nRe: my card,card', 3],
  ['x,address\n1,"12 High St\nLeeds, UK"\n2,Ulm', 2],
  ['text,label\n"Hi, Bob\nthanks",greeting\nbye,farewell', 2],
  ['item,y\nnut,1\n"big,2\nmid,3\npipe 5",4', 4],
  ['item\ty\nnut\t1\n"\t2\n"\t3', 3],
  ['text,label\nhello,hi\nbye,bye\n"hey,hi\nsee you",bye', 4],
])('keeps each row of %j', async (file, count) => {
  expect((await readCsv(file)).rows).toHaveLength(count);
});

test.each([
  ['5.1,3.5,rose\n4.9,3.0,iris', ['column 1', 'column 2', 'column 3'], [5.1, 3.5, 'rose']],
  ['how do I pay,bill\nwhere is my card,card\nwhat do I owe,bill', ['column 1', 'column 2'], ['how do I pay', 'bill']],
  ['text,spam\nwin a prize now,spam\nsee you at six,ham', ['text', 'spam'], ['win a prize now', 'spam']],
  ['"mpg","cyl"\n"Mazda RX4",21,6\n"Valiant",18.1,6', ['column 1', 'mpg', 'cyl'], ['Mazda RX4', 21, 6]],
  ['name,winner\nAnn,winner\nBo,loser', ['name', 'winner'], ['Ann', 'winner']],
  ['x,x,x 2,x\n1,2,3,4', ['x', 'x 3', 'x 2', 'x 4'], [1, 2, 3, 4]],
])('names the columns of %j', async (file, names, first) => {
  const { columns, rows } = await readCsv(file);
  expect([columns, Object.values(rows[0])]).toEqual([names, first]);
});
