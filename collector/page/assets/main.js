// Puts the page together.

/** @param {HTMLElement} section */
function makeSectionLink(section) {
  const link = make('a', '', section.querySelector('h2')?.textContent ?? '');

  link.href = `#${section.id}`;
  return link;
}

function main() {
  const themeButton = makeThemeButton();
  const changes = report.changes ? [makeChangesSection(report.changes)] : [];
  const [answer, timeline, flames] =
    [makeAnswerSection(), makeTimelineSection(), makeFlameSection()];
  const ofMemory = [makePagesSection(), makeAdviceSection()];
  const sections = [
    // What was recorded comes before what was not.
    ...(hasAnswer() ? [answer, ...changes, timeline, flames, ...ofMemory]
                    : [timeline, ...ofMemory, ...changes]),
    makeListingSection('Functions', FUNCTION_LISTING),
    makeFaultsSection(),
    makeListingSection('Regions', REGION_LISTING),
    makeListingSection('Imports', IMPORT_LISTING),
    makeListingSection('Marks', MARK_LISTING),
    makeListingSection('Programs', PROGRAM_LISTING),
    makeListingSection('Binaries', MODULE_LISTING),
    ...(hasAnswer() ? [] : [answer, flames]),
    makeMissingSection(),
  ];
  const links = make('div', 'links', ...sections.map(makeSectionLink));

  document.title = `${report.sides.map(titleOf).join(' → ')} · onset`;
  document.body.classList.toggle('pair', report.changes !== null);
  document.body.append(
    make('nav', '', make('div', '', make('strong', '', 'onset'), links, themeButton)),
    make('main', '', makeSummary(), ...sections, makeNote(`Made by onset ${report.version}`)),
    makeTooltip());
}

main();
