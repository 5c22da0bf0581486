"""install.ps1, the install script for Windows. It keeps to what Windows PowerShell 5.1 has."""

import re
from collections.abc import Sequence
from pathlib import Path

from strongroom.release.site.install_scripts import machines
from strongroom.release.site.install_scripts.machines import Pinned, Row, text

FILE_NAME = "install.ps1"
_SCRIPT = r"""<HEADING>
#
# This installs it for you alone, with no administrator. Each file is checked against the SHA-256
# below, and the installer checks the rest. Options are those of `strongroom install`; try --help.
#
# The outer braces make PowerShell read all of this before it runs any, so a cut download does
# nothing. The inner ones keep these names out of your session.
if ($true) { & {
$ErrorActionPreference = 'Stop'
$options = @($args | Where-Object { $null -ne $_ } | ForEach-Object { "$_" })
$app = <APP>
$key = <KEY>
$published = <PUBLISHED>
$rows = @{
<ROWS>
}

function Fail($exitCode, $code, $message, $hint) {
    $failure = New-Object Exception "error (${code}): $message`nNothing was changed.`nNext: $hint"
    $failure.Data['exitCode'] = $exitCode
    throw $failure
}

# This stops one byte past the pinned length, so a reply that would never end does.
function Download($address, $file, $size) {
    $request = [Net.WebRequest]::Create($address)
    $request.Timeout = $request.ReadWriteTimeout = 20000
    if ($request.Proxy) { $request.Proxy.Credentials = [Net.CredentialCache]::DefaultCredentials }
    $output = [IO.File]::Create($file)
    $response = $null
    try {
        $response = $request.GetResponse()
        $body = $response.GetResponseStream()
        $buffer = New-Object byte[] 262144
        while ($output.Length -le $size -and ($count = $body.Read($buffer, 0, $buffer.Length))) {
            $output.Write($buffer, 0, $count)
        }
        if ($output.Length -lt [Math]::Min($size, $response.ContentLength)) { throw 'it broke off' }
    } finally {
        $output.Dispose()
        $request.Abort()
    }
}

# Takes the addresses to try after these three, and returns the file's path.
function Fetch($name, $size, $sha256) {
    $file = Join-Path $work $name
    $wrong = $null
    foreach ($address in $args) {
        try {
            Download $address $file $size
        } catch {
            $cause = $_.Exception.GetBaseException().Message
            continue
        }
        $bytes = [IO.File]::ReadAllBytes($file)
        $digest = [Security.Cryptography.SHA256]::Create().ComputeHash($bytes)
        $found = [BitConverter]::ToString($digest).Replace('-', '').ToLowerInvariant()
        if ($found -ceq $sha256) { return $file }
        $wrong, $problem = 'digest_mismatch', "Its SHA-256 should be $sha256, and is $found."
        if ($bytes.Length -ne $size) {
            $wrong, $problem = 'size_mismatch', "It should have $size bytes."
        }
        $why = "$($address.Split('?')[0]) is not the file that was released. $problem"
    }
    if ($wrong) {
        Fail 3 $wrong $why 'Fetch this script again. If that does not help, tell the publisher.'
    }
    Fail 4 download_failed "Could not download ${name}: $cause" `
        'Check the network, then run this again.'
}

# Each candidate is run, since a name may be a stub or lack modules. The Microsoft Store's Python is
# passed over, since it hides what it writes from other programs.
function Works($python, $lowest) {
    $ErrorActionPreference = 'Continue'
    $check = "import http.client, json, ssl, sys, zlib; sys.exit(" +
        "sys.version_info < ($($lowest.Replace('.', ', '))) or 'WindowsApps' in sys.prefix)"
    try { & $python -I -c $check 2>&1 | Out-Null } catch { return $false }
    return $LASTEXITCODE -eq 0
}

function Find-Python($row, $ourHome) {
    $onPath = Get-Command py.exe, python.exe, python3.exe, python.bat -All `
        -CommandType Application -ErrorAction SilentlyContinue | ForEach-Object { $_.Path }
    foreach ($python in @($env:STRONGROOM_PYTHON) + @($onPath)) {
        if ($python -and (Works $python '3.10')) { return $python }
    }
    # One that an earlier install has left will do, unless this release brings a newer one.
    $lowest = if ($row.BundledPython) { $row.BundledPython } else { '3.10' }
    $kept = Get-ChildItem -LiteralPath (Join-Path $ourHome pythons) -Filter 3.* `
        -ErrorAction SilentlyContinue
    foreach ($folder in $kept) {
        $python = Join-Path $folder.FullName python.exe
        if (Works $python $lowest) { return $python }
    }
}

function Expand-Python($row) {
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    [IO.Compression.ZipFile]::ExtractToDirectory((& $row.Python), $work)
    $python = Join-Path $work python\python.exe
    if (Works $python '3.10') { return $python }
    Fail 7 requirement_unmet "The Python that comes with $app does not start on this machine." `
        'Install Python 3.10 or newer from python.org, then run this again.'
}

$work = Join-Path ([IO.Path]::GetTempPath()) "strongroom-install.$([IO.Path]::GetRandomFileName())"
try {
    # A 32-bit PowerShell has the real processor in the first of these.
    $processor = $env:PROCESSOR_ARCHITEW6432
    if (-not $processor) { $processor = $env:PROCESSOR_ARCHITECTURE }
    $machine = "windows-$processor".Replace('AMD64', 'x86_64').Replace('ARM64', 'aarch64')
    if ($env:OS -ne 'Windows_NT') { $machine = 'this system' }
    $row = $rows[$machine]
    if (-not $row) {
        Fail 7 unsupported_platform "This script installs $app for $published, not $machine." `
            'Ask the publisher for this platform.'
    }
    $ourHome = $env:STRONGROOM_HOME
    if (-not $ourHome) { $ourHome = "$env:LOCALAPPDATA\strongroom" }
    for ($at = 0; $at -lt $options.Count - 1; $at++) {
        if ($options[$at] -eq '--home') { $ourHome = $options[$at + 1] }
    }
    $python = Find-Python $row $ourHome
    if (-not $python -and -not $row.BundledPython) {
        Fail 7 requirement_unmet "$app needs Python 3.10 or newer to install, and PATH has none." `
            'Install Python from python.org, not from the Store, or name one in STRONGROOM_PYTHON.'
    }
    # Zero leaves the choice to Windows. An older setting may lack TLS 1.2.
    $protocols = [int][Net.ServicePointManager]::SecurityProtocol
    if ($protocols) { [Net.ServicePointManager]::SecurityProtocol = $protocols -bor 3072 }
    [void][IO.Directory]::CreateDirectory($work)
    $installer = & $row.Installer
    if ($python -and $row.BundledPython -and $row.IsParticular) {
        & $python -I $installer --suits $row.Platform $ourHome
        if ($LASTEXITCODE) { $python = $null }
    }
    if (-not $python) { $python = Expand-Python $row }
    $ErrorActionPreference = 'Continue'  # What the installer writes to stderr is no error.
    & $python -I $installer --from-script $row.Platform $key @options
    $exitCode = $LASTEXITCODE
} catch {
    [Console]::Error.WriteLine($_.Exception.Message)
    $exitCode = if ($_.Exception.Data['exitCode']) { $_.Exception.Data['exitCode'] } else { 1 }
} finally {
    # A Python that has just ended, or a scanner, may hold its files for a moment.
    for ($try = 0; $try -lt 20 -and (Test-Path -LiteralPath $work); $try++) {
        Start-Sleep -Milliseconds (50 * $try)
        Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
    }
}
# Where the command was pasted into an open window, `exit` would close that.
if ([Environment]::CommandLine -like '*install.ps1*') { exit $exitCode }
$global:LASTEXITCODE = $exitCode
} @args }
"""


def for_line(rows: Sequence[Row], installer: Path, key: str) -> bytes:
    app = f"{rows[0].lock.name} {rows[0].lock.version}"
    parts = {
        "HEADING": machines.HEADING + app,
        "APP": text(app),
        "KEY": text(key),
        "PUBLISHED": text(", ".join(row.machine for row in rows)),
        "ROWS": "\n".join(_row(row, installer) for row in rows),
    }
    return re.sub("<([A-Z]+)>", lambda found: parts[found[1]], _SCRIPT).encode("ascii")


def _row(row: Row, installer: Path) -> str:
    def fetching(path: Path) -> str:
        pinned = Pinned.of(path, machines.addresses_beside(row.lock, path.name))
        return f"{{ Fetch {pinned.words()} }}"

    lines = [f"Platform = {text(row.lock.platform)}", f"Installer = {fetching(installer)}"]
    if row.python:
        lines += [
            f"BundledPython = {text(row.python.description.version)}",
            f"Python = {fetching(row.python.path)}",
        ]
    if row.is_particular:
        lines.append("IsParticular = $true")
    return "\n        ".join([f"    {text(row.machine)} = @{{", *lines]) + "\n    }"
