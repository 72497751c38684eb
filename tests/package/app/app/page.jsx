// Next.js runs this file on the server alone, and report.jsx on both sides. Each imports every entry point.

import '../entries.js';
import { Report } from './report.jsx';

export const dynamic = 'force-dynamic';

export default function Page() {
  return <Report />;
}
