# For Windows: sets up a virtual environment in .venv, then starts Passbench with the given
# arguments. With none it opens the window, which needs no console.
$ErrorActionPreference = 'Stop'
$root = Split-Path $PSScriptRoot
$venv = Join-Path $root '.venv'
$project = Join-Path $root 'pyproject.toml'
$stamp = Join-Path $venv 'installed-all'
$python = if ($env:PYTHON) { $env:PYTHON } else { 'python' }

function Test-Installed {
    (Test-Path -LiteralPath $stamp) -and
        (Get-FileHash -LiteralPath $stamp).Hash -eq (Get-FileHash -LiteralPath $project).Hash
}

if (-not (Test-Installed)) {
    & $python -c 'import sys; sys.exit(sys.version_info < (3, 11))'
    if ($LASTEXITCODE) {
        Write-Host 'Passbench needs Python 3.11 or later. Name one: $env:PYTHON = "...\python.exe"'
        exit 1
    }
    Write-Host 'Installing Python packages into .venv'
    & $python -m venv $venv
    if ($LASTEXITCODE) { exit $LASTEXITCODE }
    & (Join-Path $venv 'Scripts/python.exe') -m pip install --quiet --editable "${root}[all]"
    if ($LASTEXITCODE) { exit $LASTEXITCODE }
    Copy-Item -LiteralPath $project $stamp
}

$program = if ($args.Count) { 'passbench.exe' } else { 'passbench-window.exe' }
& (Join-Path $venv "Scripts/$program") @args
exit $LASTEXITCODE
